-- The buffer beside what the pass, or all fixes, would make of it, in a tab of its own.
local scratch = require('waitlens.scratch')
local server = require('waitlens.server')

local M = {}

local function lines_of(preview)
  return vim.split((preview.text:gsub('\r?\n$', '')), '\r?\n')
end

local function show(preview, line)
  local source = vim.uri_to_bufnr(preview.uri)
  local changed = scratch.create(preview.title)
  scratch.fill(changed, lines_of(preview))
  vim.cmd('tab sbuffer ' .. source)
  vim.cmd.diffthis()
  local window = vim.api.nvim_open_win(changed, false, { split = 'right' })
  vim.api.nvim_win_call(window, vim.cmd.diffthis)
  vim.bo[changed].filetype = vim.bo[source].filetype
  vim.keymap.set('n', 'q', '<Cmd>tabclose<CR>', { buf = changed, desc = 'Close the diff' })
  vim.cmd.normal({ (line or 1) .. 'G]c', bang = true, mods = { emsg_silent = true } })
  server.follow(source, changed, function()
    server.request(source, 'waitlens/preview', {}, function(newer)
      if vim.api.nvim_buf_is_loaded(changed) then
        scratch.fill(changed, lines_of(newer))
      end
    end)
  end)
end

---@param line integer? The cursor goes to the first change below it.
function M.open(line)
  server.request(0, 'waitlens/preview', {}, function(preview)
    if preview.summary == '' then
      vim.notify(('waitlens: the file would be the same %s.'):format(preview.title))
    else
      show(preview, line)
    end
  end)
end

return M
