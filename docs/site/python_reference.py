"""Prints the Python package's reference as Markdown, from its docstrings, without importing it."""

import sys
from collections.abc import Iterator

import griffe


def signature(name: str, function: griffe.Function) -> str:
    parameters: list[str] = []
    for parameter in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}
        kind = parameter.kind.value if parameter.kind else ""
        if kind == "keyword-only" and not any(it.startswith("*") for it in parameters):
            parameters.append("*")
        text = stars.get(kind, "") + parameter.name
        if parameter.annotation:
            text += f": {parameter.annotation}"
        if parameter.default and kind not in stars:
            text += f" = {parameter.default}"
        if parameter.name not in ("self", "cls"):
            parameters.append(text)
    returns = "" if function.name == "__init__" else f" -> {function.returns}"
    line = f"{name}({', '.join(parameters)}){returns}"
    if len(line) > 90:
        line = "\n    ".join([f"{name}(", *(f"{it}," for it in parameters)]) + f"\n){returns}"
    return f"```\n{line}\n```"


def description(item: griffe.Object) -> Iterator[str]:
    for section in item.docstring.parse("google") if item.docstring else []:
        if isinstance(section.value, str):
            yield section.value
        else:
            yield "\n".join(
                f"- `{getattr(it, 'name', None) or it.annotation}`: {it.description}"
                for it in section.value
            )


def entry(name: str, item: griffe.Object) -> Iterator[str]:
    if not item.docstring:
        sys.exit(f"{name} has no docstring")
    yield f"## {name}"
    members = item.all_members if isinstance(item, griffe.Class) else {}
    call = members.get("__init__", item)
    call = call.final_target if isinstance(call, griffe.Alias) else call
    if isinstance(call, griffe.Function):
        yield signature(name, call)
    yield from description(item)
    for member_name, member in members.items():
        member = member.final_target if isinstance(member, griffe.Alias) else member
        if member_name.startswith("_"):
            continue
        if isinstance(member, griffe.Function) and member.docstring:
            yield signature(f"{item.name}.{member_name}", member)
            yield from description(member)
        elif member.docstring:
            yield f"- `{member_name}`: {' '.join(member.docstring.value.split())}"
        elif member_name.isupper():  # An enumerator.
            yield f"- `{member_name}`"


def main() -> None:
    package = griffe.load("boat", search_paths=["python"], allow_inspection=False)
    names = [str(name) for name in package.exports or [] if name != "__version__"]
    names = [*sorted(names, key=str.lower), "sklearn.RuleClassifier"]
    names += [f"zoo.{name}" for name in package["zoo"].exports]
    index = ", ".join(f"[{name}](#boat{name.lower().replace('.', '')})" for name in names)
    blocks = ["# Python reference", "[The guide](python.md) shows these in use.", index]
    for name in names:
        item = package[name]
        blocks += entry(f"boat.{name}", item.final_target if item.is_alias else item)
    print("\n\n".join(blocks))


if __name__ == "__main__":
    main()
