vim.bo.commentstring = '// %s'
vim.bo.comments = 's1:/*,mb:*,ex:*/,://,:;'
vim.b.undo_ftplugin = 'setlocal commentstring< comments< | call v:lua.vim.treesitter.stop()'

require('waitlens.parsers').highlight(0)
require('waitlens.server').warn_if_missing()
