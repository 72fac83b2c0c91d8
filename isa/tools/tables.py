"""Read the tables in isa/ that the tools need, and write files atomically."""

from pathlib import Path

ISA = Path(__file__).resolve().parent.parent


def table_lines(name: str) -> list[list[str]]:
    lines = (line.partition("#")[0].split() for line in (ISA / name).read_text().splitlines())
    return [line for line in lines if line]


def architectures() -> dict[str, dict[str, str]]:
    return {name: dict(item.split("=") for item in items) for name, *items in table_lines("architectures.isa")}


def write_atomically(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)
