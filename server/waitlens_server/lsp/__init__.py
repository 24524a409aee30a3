"""The language server. Only this package knows LSP; `server.serve` is the way in."""
