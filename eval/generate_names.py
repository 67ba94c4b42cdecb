"""Generate the proper-noun evaluation sets in BEIR format (Python 3.11 or later).

    python3 eval/generate_names.py eval/names eval/names-fresh

Each folder's `recipe.toml` holds a seed, shared wording and groups. A group (printers, staff) has families of
sibling names and topics. Every name gets one passage on every topic of its group, so only the name tells the right
passage from its siblings' passages.

In templates, `{name}` and `{topic}` are filled in, `{3-9}` draws a whole number and `{a|b}` draws an alternative.
"""

import argparse
import json
import random
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

QUERIES_PER_FAMILY = 6
LAYOUT_WEIGHTS = {"title": 3, "opening": 3, "middle": 3, "title-and-opening": 1}
MENTION_RATE = 0.25
FILLER_RATE = 0.35
PADDING_RATE = 0.25
RESPELL_RATE = 0.65
BRAND_RATE = 0.65
BRAND_SPACE_RATE = 0.3
NUMERALS = "一二三四五六七八九"


@dataclass(frozen=True)
class Topic:
    """One thing that can be asked about a name."""

    word: str  # In both passage templates and every literal query, and in no reworded query.
    opening: str  # A passage that starts with the name.
    middle: str  # A passage with the name mid-sentence.
    literal: str
    reworded: list[str]


@dataclass(frozen=True)
class Family:
    """Names that are easily mistaken for each other."""

    names: list[str]
    brand: str = ""  # Passages always give it; queries may leave it out.


@dataclass(frozen=True)
class Group:
    """Families of one sort of thing, and the wording that suits them."""

    kind: str
    pronoun: str  # Stands for the name when only the title gives it.
    headings: list[str]  # Titles without a name.
    mentions: list[str]  # Sentences that name a sibling and answer nothing about it.
    fillers: list[str]
    families: list[Family]
    topics: list[Topic]


@dataclass(frozen=True)
class Recipe:
    """Everything that defines one set."""

    seed: int
    titles: list[str]
    literals: list[str]  # Literal queries that suit any topic.
    paddings: list[str]
    groups: list[Group]


@dataclass(frozen=True)
class Passage:
    """What the corpus says about one name on one topic."""

    name: str
    topic: Topic
    title: str
    text: str


@dataclass(frozen=True)
class Query:
    """A question and its only right passage."""

    label: str  # `<kind>-<literal|reworded>`
    text: str
    answer: Passage


def load_recipe(path: Path) -> Recipe:
    """Read a recipe file."""
    data = tomllib.loads(path.read_text(encoding="utf-8"))
    for group in data["groups"]:
        group["families"] = [Family(**family) for family in group["families"]]
        group["topics"] = [Topic(**topic) for topic in group["topics"]]
    data["groups"] = [Group(**group) for group in data["groups"]]
    return Recipe(**data)


def fill(template: str, rng: random.Random, **values: str) -> str:
    """Fill a template's slots."""

    def slot(match: re.Match[str]) -> str:
        body = match[1]
        if bounds := re.fullmatch(r"(\d+)-(\d+)", body):
            return str(rng.randint(int(bounds[1]), int(bounds[2])))
        return rng.choice(body.split("|")) if "|" in body else values[body]

    return re.sub(r"\{([^{}]+)\}", slot, template)


def run_together(name: str) -> str:
    """Drop separators, except between two digits, where that would make another number."""
    return re.sub(r"(?<!\d)[ /-]|[ /-](?!\d)", "", name)


def space_out(name: str) -> str:
    """Put a space between letters and the digits after them, and before a Chinese ordinal."""
    return re.sub(rf"(?<=[A-Za-z])(?=\d)|(?<=[^ 第])(?=[{NUMERALS}][期号代])", " ", name)


def full_width(name: str) -> str:
    """Type the name as an input method in full-width mode does."""
    return "".join(chr(ord(char) + 0xFEE0) if "!" <= char <= "~" else char for char in name)


def arabic_numerals(name: str) -> str:
    """Turn 二期 into 2期."""
    return re.sub(rf"[{NUMERALS}](?=[期号代])", lambda match: str(NUMERALS.index(match[0]) + 1), name)


def chinese_numerals(name: str) -> str:
    """Turn 2期 into 二期."""
    return re.sub(r"(?<!\d)[1-9](?=[期号代])", lambda match: NUMERALS[int(match[0]) - 1], name)


SPELLINGS: list[Callable[[str], str]] = [
    str.lower,
    str.upper,
    run_together,
    lambda name: run_together(name).lower(),
    lambda name: name.replace("-", " "),
    lambda name: re.sub(r"(?<=[A-Za-z]) ?(?=\d)", "-", name, count=1),
    space_out,
    full_width,
    arabic_numerals,
    chinese_numerals,
]


def respell(name: str, rng: random.Random) -> str:
    """Write a name in one of the ways that people type it."""
    variants = sorted({spell(name) for spell in SPELLINGS} - {name})
    return rng.choice(variants) if variants and rng.random() < RESPELL_RATE else name


def fold(text: str) -> str:
    """Remove every difference that `respell` can make."""
    return re.sub(r"[ /-]", "", arabic_numerals(unicodedata.normalize("NFKC", text)).lower())


def with_brand(brand: str, name: str) -> str:
    """Join a brand and a name, with a space only after a Latin brand."""
    return f"{brand} {name}" if brand and brand[-1].isascii() else brand + name


def write_passage(recipe: Recipe, group: Group, family: Family, name: str, topic: Topic, rng: random.Random) -> Passage:
    """Write about one name in a random layout, sometimes with filler or a sibling in passing."""
    subject = with_brand(family.brand, name)
    layout = rng.choices(list(LAYOUT_WEIGHTS), list(LAYOUT_WEIGHTS.values()))[0]
    if layout.startswith("title"):
        title = fill(rng.choice(recipe.titles), rng, name=subject, topic=topic.word)
    else:
        title = fill(rng.choice(group.headings), rng, topic=topic.word)

    if layout == "title":
        sentences = [fill(rng.choice([topic.opening, topic.middle]), rng, name=group.pronoun)]
    else:
        sentences = [fill(topic.middle if layout == "middle" else topic.opening, rng, name=subject)]

    if rng.random() < MENTION_RATE:
        sibling = rng.choice([other for other in family.names if other != name])
        sentences.append(fill(rng.choice(group.mentions), rng, name=with_brand(family.brand, sibling)))
    if rng.random() < FILLER_RATE:
        for filler in rng.sample(group.fillers, rng.randint(1, len(group.fillers))):
            position = len(sentences) if layout.endswith("opening") else rng.choice([0, len(sentences)])
            sentences.insert(position, fill(filler, rng))
    return Passage(name, topic, title, "".join(sentences))


def write_query(recipe: Recipe, kind: str, brand: str, answer: Passage, style: str, rng: random.Random) -> Query:
    """Ask for a passage in its own words (`literal`) or in others (`reworded`)."""
    topic = answer.topic
    name = respell(answer.name, rng)
    if brand and rng.random() < BRAND_RATE:
        name = f"{brand} {name}" if rng.random() < BRAND_SPACE_RATE else with_brand(brand, name)
    templates = [topic.literal, rng.choice(recipe.literals)] if style == "literal" else topic.reworded
    text = fill(rng.choice(templates), rng, name=name, topic=topic.word)
    if rng.random() < PADDING_RATE:
        text = fill(rng.choice(recipe.paddings), rng, query=text)
    return Query(f"{kind}-{style}", text, answer)


def generate(recipe: Recipe) -> tuple[list[Passage], list[Query]]:
    """Write a whole set. Passages are shuffled so that their order says nothing about the labels."""
    rng = random.Random(recipe.seed)
    passages: list[Passage] = []
    queries: list[Query] = []
    for group in recipe.groups:
        for family in group.families:
            written = [
                write_passage(recipe, group, family, name, topic, rng)
                for name in family.names
                for topic in group.topics
            ]
            passages += written
            for index, answer in enumerate(rng.sample(written, QUERIES_PER_FAMILY)):
                style = "reworded" if index % 2 else "literal"
                queries.append(write_query(recipe, group.kind, family.brand, answer, style, rng))
    rng.shuffle(passages)
    return passages, queries


def check(recipe: Recipe, passages: list[Passage], queries: list[Query]) -> None:
    """Refuse a set whose labels could be ambiguous, as when 王海 followed by 平时 spells the sibling 王海平."""
    names = [fold(name) for group in recipe.groups for family in group.families for name in family.names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"names differ only in spelling: {repeated}")
    longest_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    for passage in passages:
        if longest_name.findall(fold(f"{passage.title}\n{passage.text}"))[:1] != [fold(passage.name)]:
            raise ValueError(f"the first name is not {passage.name}: {passage.text}")
        if passage.topic.word not in passage.text:
            raise ValueError(f"the topic word {passage.topic.word} is missing: {passage.text}")
    for query in queries:
        if longest_name.findall(fold(query.text)) != [fold(query.answer.name)]:
            raise ValueError(f"the query does not name only {query.answer.name}: {query.text}")
        if (query.answer.topic.word in query.text) != query.label.endswith("literal"):
            raise ValueError(f"the wording does not suit {query.label}: {query.text}")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines with Unix line ends."""
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


def save(folder: Path, passages: list[Passage], queries: list[Query]) -> None:
    """Write the three BEIR files."""
    passage_ids: dict[tuple[str, str], str] = {}
    corpus_rows = []
    for number, passage in enumerate(passages, 1):
        passage_id = passage_ids[passage.name, passage.topic.word] = f"p{number:04}"
        corpus_rows.append({"_id": passage_id, "title": passage.title, "text": passage.text})

    counts: Counter[str] = Counter()
    query_rows = []
    qrels = ["query-id\tcorpus-id\tscore"]
    for query in queries:
        counts[query.label] += 1
        query_id = f"{query.label}-{counts[query.label]}"
        query_rows.append({"_id": query_id, "text": query.text})
        qrels.append(f"{query_id}\t{passage_ids[query.answer.name, query.answer.topic.word]}\t1")

    write_lines(folder / "corpus.jsonl", (json.dumps(row, ensure_ascii=False) for row in corpus_rows))
    write_lines(folder / "queries.jsonl", (json.dumps(row, ensure_ascii=False) for row in query_rows))
    write_lines(folder / "qrels.tsv", qrels)


def main() -> None:
    """Regenerate each folder given on the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders that hold a recipe.toml")
    for folder in parser.parse_args().folders:
        try:
            recipe = load_recipe(folder / "recipe.toml")
            passages, queries = generate(recipe)
            check(recipe, passages, queries)
        except (OSError, ValueError) as error:
            parser.exit(1, f"{folder}: {error}\n")
        save(folder, passages, queries)
        print(f"{folder}: {len(passages)} passages, {len(queries)} queries")


if __name__ == "__main__":
    main()
