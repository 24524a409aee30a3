-- The :Waitlens command, and the text for a status line.
local M = {}

local SUBCOMMANDS = {
  build = function()
    require('waitlens.parsers').build()
  end,
  diff = function()
    require('waitlens.diff').open()
  end,
  target = function(processor)
    require('waitlens.target').choose(processor)
  end,
  timeline = function()
    require('waitlens.timeline').toggle()
  end,
}
local NAMES = vim.fn.sort(vim.tbl_keys(SUBCOMMANDS))

---@param arguments string[]
function M.run(arguments)
  local subcommand = SUBCOMMANDS[arguments[1]]
  if subcommand then
    subcommand(arguments[2])
  else
    local known = table.concat(NAMES, ', ')
    require('waitlens.server').complain(('no command `%s`; try %s.'):format(arguments[1], known))
  end
end

function M.complete(typed, line)
  local words = line:match('%starget%s') and require('waitlens.target').processors() or NAMES
  return vim.tbl_filter(function(word)
    return vim.startswith(word, typed)
  end, words)
end

--- The current buffer's processor and where it came from; empty if there is none.
function M.status()
  local status = vim.b.waitlens
  local target = status and status.targets[status.shown + 1]
  return target and require('waitlens.target').describe(target) or ''
end

return M
