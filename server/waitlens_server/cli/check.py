"""`waitlens check`."""

import json
from argparse import Namespace

from waitlens_server.cli.report import check_file
from waitlens_server.cli.terminal import complain


def run(arguments: Namespace) -> int:
    reports = [check_file(p, arguments) for p in arguments.paths]
    fs = [f for r in reports for f in r.findings]
    print(
        json.dumps(
            [
                {
                    "path": f.span.path,
                    "line": f.span.line + 1,
                    "column": f.span.start + 1,
                    "end_line": f.span.line + 1,
                    "end_column": f.span.end + 1,
                    "code": f.code,
                    "severity": f.severity,
                    "message": f.message,
                    "function": f.function,
                    "target": f.target,
                    "wait": f.wait and dict(f.wait),
                    "related": [
                        {"path": r.span.path, "line": r.span.line + 1, "message": r.message}
                        for r in f.related
                    ],
                }
                for f in fs
            ]
        )
    )
    for r in reports:
        if r.failure:
            complain(r.failure)
            return 2
    return int(any(f.severity in ("error", "warning") for f in fs))
