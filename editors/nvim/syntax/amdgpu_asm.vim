" Stands in until :Waitlens build has made the parser.
runtime! syntax/asm.vim
