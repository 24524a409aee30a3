"""`waitlens insert`: a MIR file as the passes would leave it."""

from __future__ import annotations

import sys
from argparse import Namespace

from waitlens_server.cli.document import Document
from waitlens_server.cli.terminal import CLEAN, CommandError, Palette
from waitlens_server.rules import UNCHECKED


def run(arguments: Namespace) -> int:
    document = Document(arguments.path, arguments)
    if document.language != "mir":
        raise CommandError(f"{document.path}: not MIR; `waitlens check --fix` mends assembly")
    analysis = document.analyze()
    for finding in analysis.findings:
        if finding.code in UNCHECKED:
            place = f"{finding.span.path}:{finding.span.line + 1}"
            raise CommandError(f"{place}: {finding.message} [{finding.code}]")
    before = document.text
    document.apply(analysis.pass_edits())
    if arguments.diff:
        from waitlens_server.cli.diff import coloured, diff

        sys.stdout.write(coloured(diff(document.path, before, document.text), Palette(sys.stdout)))
    else:
        sys.stdout.write(document.text)
    return CLEAN
