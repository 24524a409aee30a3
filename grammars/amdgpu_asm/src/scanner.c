// Supplies `unfinished`, an empty token for whatever a half-typed line lacks at its end. Without
// it, error recovery would rather skip the line end and take the next line for the missing part.
#include "tree_sitter/parser.h"

enum { UNFINISHED, RECOVERING };

bool tree_sitter_amdgpu_asm_external_scanner_scan(void *state, TSLexer *lexer, const bool *valid) {
    // No rule uses RECOVERING, so it is valid only during error recovery, when every token is.
    if (!valid[UNFINISHED] || valid[RECOVERING]) {
        return false;
    }
    lexer->mark_end(lexer);
    while (lexer->lookahead == ' ' || lexer->lookahead == '\t') {
        lexer->advance(lexer, false);
    }
    lexer->result_symbol = UNFINISHED;
    return lexer->lookahead == '\n' || lexer->lookahead == '\r' || lexer->eof(lexer);
}

// The scanner has no state.
void *tree_sitter_amdgpu_asm_external_scanner_create(void) { return NULL; }
void tree_sitter_amdgpu_asm_external_scanner_destroy(void *state) {}
unsigned tree_sitter_amdgpu_asm_external_scanner_serialize(void *state, char *to) { return 0; }
void tree_sitter_amdgpu_asm_external_scanner_deserialize(void *state, const char *from, unsigned n) {}
