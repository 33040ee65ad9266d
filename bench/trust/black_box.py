"""Rewrites a random problem so that a compiled simulator hides the mean of its likelihood.

The posterior and the evidence stay as they were. Each distinct mean among the candidates is one
output, and a candidate that lacks an input holds it fixed.
"""

import ast
import hashlib
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from generator.formulas import evaluate
from generator.problem import Effects, Entries, Problem

# The arguments that place a distribution, where that is not the first alone.
LOCATIONS = {
    "student_t": [1],
    "binomial": [1],
    "gamma": [1],
    "inverse_gamma": [1],
    "weibull": [1],
    "beta": [0, 1],
    "uniform": [],
    "log_uniform": [],
}
PARTS = {"mixture": [1, 3], "censored": [0]}
C_NAMES = {"abs": "fabs", "max": "fmax"}
C_OPERATORS = {
    ast.Add: "+",
    ast.UAdd: "+",
    ast.Sub: "-",
    ast.USub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
SOURCE = """\
#include <math.h>

static const double pi = 3.14159265358979323846;
static double inv_logit(double x) {{ return 1 / (1 + exp(-x)); }}
{constants}

int retrodict_model(int* inputs, int* outputs, int* batch) {{
  *inputs = {inputs}, *outputs = {outputs}, *batch = 64;
  return 1;
}}

int retrodict_evaluate(int count, const double* in, double* out) {{
  for (; count > 0; --count, in += {inputs}) {{
{loops}
  }}
  return 0;
}}
"""


class Unsuited(Exception):
    """Says why a problem cannot be written with a simulator."""


def parse(formula: str) -> ast.expr:
    return ast.parse(formula.replace("^", "**"), mode="eval").body


def names_in(node: ast.expr) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def is_bare(node: ast.expr) -> bool:
    """A name, or some of its elements."""
    return isinstance(node.value if isinstance(node, ast.Subscript) else node, ast.Name)


def means_of(distribution: ast.expr) -> Iterator[ast.expr]:
    match distribution:
        case ast.Call(ast.Name(family), arguments) if family in PARTS:
            for position in PARTS[family]:
                yield from means_of(arguments[position])
        case ast.Call(ast.Name(family), arguments):
            yield from (arguments[position] for position in LOCATIONS.get(family, [0]))


def to_c(node: ast.expr, arrays: dict[str, tuple[str, int]], row: str = "i") -> str:
    """Element `row` of a formula. `arrays` has each name's C pointer and length."""

    def c(part: ast.expr) -> str:
        return to_c(part, arrays, row)

    match node:
        case ast.Constant(int() | float() as value):
            return repr(float(value))
        case ast.Name(name) if name in arrays:
            pointer, length = arrays[name]
            return f"{pointer}[{row if length > 1 else 0}]"
        case ast.Name("pi"):
            return "pi"
        case ast.UnaryOp(operator, operand) if type(operator) in C_OPERATORS:
            return f"({C_OPERATORS[type(operator)]}{c(operand)})"
        case ast.BinOp(left, ast.Pow(), right):
            return f"pow({c(left)}, {c(right)})"
        case ast.BinOp(left, operator, right) if type(operator) in C_OPERATORS:
            return f"({c(left)} {C_OPERATORS[type(operator)]} {c(right)})"
        case ast.Compare(left, [comparison], [right]) if type(comparison) in C_OPERATORS:
            return f"(double)({c(left)} {C_OPERATORS[type(comparison)]} {c(right)})"
        case ast.Call(ast.Name(function), arguments):
            return f"{C_NAMES.get(function, function)}({', '.join(map(c, arguments))})"
        case ast.Subscript(vector, positions):
            return to_c(vector, arrays, f"(int){c(positions)} - 1")
    raise Unsuited(f"no C for {ast.unparse(node)}")


def length_of(node: ast.AST, lengths: dict[str, int]) -> int:
    if isinstance(node, ast.Name):
        return lengths.get(node.id, 1)
    parts = [node.slice] if isinstance(node, ast.Subscript) else ast.iter_child_nodes(node)
    return max((length_of(part, lengths) for part in parts), default=1)


def c_source(
    means: list[ast.expr],
    inputs: list[str],
    constants: dict[str, list[float]],
    sizes: dict[str, int],
) -> str:
    arrays, offset = {name: (f"given_{name}", sizes[name]) for name in constants}, 0
    for name in inputs:
        arrays[name] = (f"(in + {offset})", sizes[name])
        offset += sizes[name]
    return SOURCE.format(
        constants="\n".join(
            f"static const double given_{name}[] = {{{', '.join(map(repr, values))}}};"
            for name, values in constants.items()
        ),
        inputs=offset,
        outputs=sum(length_of(mean, sizes) for mean in means),
        loops="\n".join(
            f"    for (int i = 0; i < {length_of(mean, sizes)}; ++i) *out++ = {to_c(mean, arrays)};"
            for mean in means
        ),
    )


def compile_once(source: str, folder: Path) -> Path:
    library = folder.resolve() / f"{hashlib.sha256(source.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        folder.mkdir(parents=True, exist_ok=True)
        library.with_suffix(".c").write_text(source)
        partial = library.with_suffix(f".{os.getpid()}")
        command = ["cc", "-O0", "-shared", "-fPIC", "-o", str(partial), "-x", "c", "-", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        partial.replace(library)
    return library


def with_outputs(likelihood: str, outputs: dict[str, str]) -> str:
    """Puts each output's name for its formula, also where the noise repeats the formula."""

    class Substitute(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            name = outputs.get(ast.unparse(node))
            return ast.Name(name) if name else self.generic_visit(node)

    return ast.unparse(Substitute().visit(parse(likelihood))).replace("**", "^")


def idle_value(name: str, entry: str | float | Effects, problem: Problem) -> float:
    """For an input that a candidate does not use: a rival's prior median, which is no hint."""
    if isinstance(entry, Effects):
        raise Unsuited("only some candidates have a vector that the mean uses")
    if not isinstance(entry, str):
        return entry
    try:
        return float(evaluate(entry, {}).quantile(0.5))
    except (NameError, NotImplementedError):  # a prior that depends on others, or a mixture
        return float(problem.truth.get(name, 1))


def hide(problem: Problem, folder: Path) -> str:
    """The text of the problem file. Its library is kept in `folder`."""
    whole = [{"y": problem.likelihood} | problem.prior | own for own in problem.candidates]
    entries = {name: entry for each in whole for name, entry in each.items() if name != "y"}
    constants = {name: np.ravel(column).tolist() for name, column in problem.data.items()}
    for name, entry in entries.items():
        if isinstance(entry, int | float) and all(e.get(name, entry) == entry for e in whole):
            constants[name] = [entry]
    parameters = entries.keys() - constants.keys()
    means = {
        ast.unparse(mean): mean
        for each in whole
        for mean in means_of(parse(str(each["y"])))
        if names_in(mean) & parameters and not is_bare(mean)
    }
    if not means:
        raise Unsuited("the likelihood has no formula for its mean")
    used = set().union(*map(names_in, means.values()))
    inputs = sorted(used & parameters)
    constants = {name: values for name, values in constants.items() if name in used}
    sizes = {name: getattr(entries[name], "size", 1) for name in inputs}
    sizes |= {name: len(values) for name, values in constants.items()}
    library = compile_once(c_source(list(means.values()), inputs, constants, sizes), folder)

    outputs = {formula: f"simulated_{number}" for number, formula in enumerate(means, 1)}
    candidates: list[Entries] = [
        own
        | {name: idle_value(name, entries[name], problem) for name in inputs if name not in each}
        | ({"y": with_outputs(str(own["y"]), outputs)} if "y" in own else {})
        for own, each in zip(problem.candidates, whole, strict=True)
    ]
    likelihood = with_outputs(problem.likelihood, outputs)
    lengths = ", ".join(f"{outputs[key]} = {length_of(mean, sizes)}" for key, mean in means.items())
    return (
        f"{replace(problem, likelihood=likelihood, candidates=candidates).toml()}\n[simulator]\n"
        + "".join(f"# {name} = {formula}\n" for formula, name in outputs.items())
        + f"library = {json.dumps(str(library))}\n"
        + f"inputs = {json.dumps(inputs)}\noutputs = {{ {lengths} }}\n"
    )
