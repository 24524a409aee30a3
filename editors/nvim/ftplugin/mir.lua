vim.bo.commentstring = '; %s'
vim.bo.comments = ':;,:#'
vim.b.undo_ftplugin = 'setlocal commentstring< comments< | call v:lua.vim.treesitter.stop()'

require('waitlens.parsers').highlight(0)
require('waitlens.server').warn_if_missing()
