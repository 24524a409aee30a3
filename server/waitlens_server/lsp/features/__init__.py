"""One module a feature. A handler asks a `DocumentView`, and translates the answer to LSP.

Results are plain JSON: lsprotocol's classes cost more to build and convert than a keystroke allows.
"""
