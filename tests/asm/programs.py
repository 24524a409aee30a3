"""Seeded sources that use the assembler's language, and seeded damage to any source."""

import re

SYMBOLS = ("left", "right", ".step", "$width")
OPERATORS = ("+", "-", "*", "&", "|", "^", "!", "<", "<=", ">", ">=", "==", "!=", "<>", "&&", "||")
NUMBERS = ("0", "1", "7", "0x1F", "0b101", "017", "'a'", "3U", "0xffffffffffffffff")
DAMAGE = (
    *(
        "/*",
        "*/",
        "//",
        ";",
        "#",
        '"',
        "'",
        "\\",
        "\\()",
        "\\@",
        "%",
        "<",
        ">",
        "::",
        ":",
        ",",
        "=",
    ),
    *(
        "(",
        ")",
        "[",
        "]",
        "|",
        "-",
        ".",
        "1f",
        "1b",
        "\f",
        "\0",
        "\udc80",
        "😀",
        "é",
        "99999999999",
    ),
    *(
        "\n",
        "\n1:",
        "\n.if 0\n",
        "\n.if left\n",
        "\n.else\n",
        "\n.endif\n",
        "\n.exitm\n",
        "\n.end\n",
    ),
    *(
        "\n.macro m a\n",
        "\n.endm\n",
        "\n.rept 3\n",
        "\n.irp a, 1, 2\n",
        "\n.endr\n",
        "\n.altmacro\n",
    ),
    *("\nleft = left + 1\n", "\nleft = later\n", "\nlater = left\n", "\n.data\n", "\n.text\n"),
    *("\n.long 0xbf800000\n", "\n.byte 1\n", "\n.p2align 4\n", "\n.purgem m0\n", "\nm0 1\n"),
    *('\n.include "include-conditionals.inc"\n', "\nright = .amdgcn.next_free_vgpr\n"),
)


class Writer:
    """Writes only what llvm-mc accepts."""

    def __init__(self, random):
        self.random = random
        self.macros = []

    def program(self, length=30):
        lines = [f"{name} = {index}" for index, name in enumerate(SYMBOLS)]
        for index in range(4):
            header = self.random.choice(("a, b=2", "a:req b=1+1", "a = 5, b = (1 + 2)"))
            lines += [f".macro m{index} {header}", *self.block(3, 2, ("\\a", "\\b", "\\@"))]
            lines += [".endm"]
            self.macros.append(f"m{index}")
        for index in range(length):
            lines += [f"label{index}:"] * (index % 4 == 0) + self.block(1, 0, ())
        return "\n".join([*lines, "s_endpgm", ""])

    def block(self, length, depth, names):
        kinds = [self.instruction, self.instruction, self.assignment, self.call]
        kinds += [self.condition, self.repeat] * (depth < 3)
        return [line for _ in range(length) for line in self.random.choice(kinds)(depth, names)]

    def expression(self, names, depth=0):
        choice, roll = self.random.choice, self.random.random()
        if depth > 2 or roll < 0.3:
            return choice(NUMBERS + SYMBOLS + names * 3)
        left, right = self.expression(names, depth + 1), self.expression(names, depth + 1)
        if roll < 0.4:
            return f"({choice('-~!+')}{left})"
        if roll < 0.55:
            return f"(({left}) {choice(('/', '%', '<<', '>>'))} {choice(('1', '3', '33'))})"
        space = choice(("", " "))
        return f"{left}{space}{choice(OPERATORS)}{space}{right}"

    def small(self, names, mask):
        return f"({self.expression(names)})&{mask}"

    def instruction(self, _, names):
        register, number = self.small(names, 126), self.small(names, 15)
        text = self.random.choice((
            f"v_add_f32 v[{register}], -v[{number}], |v3|",
            f"S_MOV_B32 s[{number}], {self.small(names, '0xffffffff')}",
            f"ds_read_b64 v[{register}:({register})+1], v0 offset:{number}",
            f"ds_write_b32 v1 v[{register}] offset:{self.random.randrange(999)}",
            f"s_waitcnt vmcnt({number}){self.random.choice((' ', ' & ', ', '))}lgkmcnt(1)",
            f"v_pk_add_f16 v0, v[{register}], v2 op_sel:[{self.small(names, 1)},0]",
        ))  # fmt: skip
        return [text + self.random.choice(("", " ; a, b", " // .endm", " /* c\n.endr */"))]

    def assignment(self, _, names):
        form = self.random.choice(("{} = {}", ".set {}, {}", ".equ {},{}"))
        return [form.format(self.random.choice(SYMBOLS), self.expression(names))]

    def call(self, _, names):
        form = self.random.choice(
            ("0+{}", "0+{}, 0+{}", "1 + ({}) ({})", "b=({}), a=({})", "({}),")
        )
        arguments = form.format(self.small(names, 7), self.small(names, 7)).replace("% ", "/ ")
        return [f"{self.random.choice(self.macros)} {arguments}"] if self.macros else []

    def condition(self, depth, names):
        choice = self.random.choice
        test = choice((
            f".if{choice(('', 'eq', 'ne', 'lt', 'le', 'gt', 'ge'))} {self.expression(names)}",
            f".if{choice(('', 'n'))}def {choice(('left', 'nothing', 'label8'))}",
            f".if{choice(('', 'n'))}c {choice((*names, '2'))}, 2",
            f".if{choice(('', 'n'))}b {choice((*names, ''))}",
        ))  # fmt: skip
        lines = [test, *self.block(2, depth + 1, names)]
        for arm in (f".elseif {self.expression(names)}", ".else"):
            lines += [arm, *self.block(1, depth + 1, names)] * (self.random.random() < 0.5)
        return [*lines, ".endif"]

    def repeat(self, depth, names):
        name = f"r{depth}"
        header, own = self.random.choice((
            (f".rept {self.small(names, 3)}", ()),
            (f".irp {name}, 1, left 2 + 3", (f"\\{name}",)),
            (f".irpc {name}, 507", (f"\\{name}",)),
        ))  # fmt: skip
        return [header, *self.block(2, depth + 1, names + own), ".endr"]


def damaged(text, random):
    """After one edit of the kinds that people and their editors make."""
    start = random.randrange(len(text) + 1)
    end = start + random.choice((0, 0, 1, 1, 5, 40))
    roll = random.random()
    if roll < 0.5:
        return text[:start] + random.choice(DAMAGE) + text[end:]
    if roll < 0.65:
        return text[:start] + text[end:]
    if roll < 0.8:
        word = random.choice(re.findall(r"[\w.]+", text) or [""])
        return text[:start] + re.sub(r"[\w.]+", word, text[start:], count=1)
    lines = text.split("\n")
    first = random.randrange(len(lines))
    moved = lines[first : first + random.choice((1, 1, 10))]
    if random.random() < 0.5:
        del lines[first : first + len(moved)]
    place = random.randrange(len(lines) + 1)
    return "\n".join(lines[:place] + moved + lines[place:])
