"""Seeded edits of MIR tests, of llc's dumps, and of generated `.ll` tests."""

from mir.harness import EXAMPLES
from mir.samples import DUMP, IR_TEST
from passes.programs import module
from robustness.editing import edit_and_compare
from waitlens_engine.base.options import Options
from waitlens_engine.base.source import split_lines
from waitlens_engine.passes.pipeline import PASS_NAMES

SCRAPS = [
    *(
        "\n",
        "\r\n",
        "\t",
        "\f",
        "\0",
        "\ufeff",
        "\U0001f600",
        "é",
        " ",
        ",",
        ":",
        "::",
        "=",
        ";",
        "#",
    ),
    *("(", ")", "{", "}", "{{", "}}", "[[", "]]", "[[A:.*]]", '"', "'", "`", "/*", "\\\n", "|"),
    *("\n---\n", "\n...\n", "\n--- |\n", "\nbody: |\n", "\n  bb.1:\n", "%bb.9", "%0", "$vgpr9999"),
    *("-1", "9" * 30, "0x", ".Vmcnt_1", "_soft", "-NEXT", "-NOT", "-DAG", "-SAME", "-EMPTY"),
    *(
        "\n# Machine code for function k:\n",
        "\n# *** IR Dump After (si-insert-waitcnts)\n",
        "\n8B\t",
    ),
    *("\n; GFX9-LABEL: f:\n", "\n; GFX9-NEXT: .macro m\n", "\n; ALL-NEXT: s_branch f\n"),
    *("\n    ASYNCMARK\n", "\n    WAIT_ASYNCMARK 1\n", "\n    successors: %bb.0\n", " -O0 "),
]
CPUS = ["gfx600", "gfx900", "gfx942", "gfx1150", "gfx1200", "gfx1250"]


def edit_test(random):
    text = random.choice([*EXAMPLES.values(), module(random.random(), random.choice(CPUS), 2)])
    options = random.choice([Options()] * 3 + [Options(run_pass=PASS_NAMES)])
    edit_and_compare(_versions(text, random), "mir", options, random)


def edit_dump(random):
    options = Options(mcpu=random.choice([None, *CPUS]))
    edit_and_compare(_versions(DUMP, random), "mir", options, random)


def edit_ir_test(random):
    edit_and_compare(_versions(IR_TEST, random), "llvm-ir", Options(), random)


def _versions(text, random):
    for _ in range(16):
        yield split_lines(text)
        text = _mutated(text, random)


def _mutated(text, random):
    at = random.randrange(len(text) + 1)
    lines = text.split("\n")
    line = random.randrange(len(lines))
    match random.randrange(6):
        case 0:
            return text[:at] + text[at + random.randint(1, 20) :]
        case 1:
            return text[:at] + random.choice(SCRAPS) + text[at:]
        case 2:
            del lines[line]
        case 3:
            lines[line] = lines[line][: random.randrange(len(lines[line]) + 1)]
        case 4:
            lines.insert(line, random.choice(random.choice(list(EXAMPLES.values())).split("\n")))
        case 5:
            words = lines[line].split(" ")
            words[random.randrange(len(words))] = random.choice([*text.split(), *SCRAPS, *CPUS])
            lines[line] = " ".join(words)
    return "\n".join(lines)
