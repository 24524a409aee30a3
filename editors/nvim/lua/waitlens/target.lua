-- Switches the processor, or the RUN line, that a buffer is shown for.
local server = require('waitlens.server')

local M = {}

local AUTOMATIC = 'auto'
local PATIENCE_MS = 20000

function M.describe(target)
  local how = target.isGuess and 'guessed from' or 'from'
  return ('%s %s %s'):format(target.processor, how, (target.origin:gsub('`', '')))
end

function M.processors()
  local client = server.client(0)
  local answer = client and client:request_sync('waitlens/processors', vim.empty_dict(), PATIENCE_MS)
  return vim.list_extend({ AUTOMATIC }, answer and answer.result or {})
end

local function choice_of(processor)
  return { processor = processor ~= AUTOMATIC and processor or nil }
end

local function options(status)
  local found = {}
  for number, target in ipairs(status and not status.isChosen and status.targets or {}) do
    table.insert(found, { label = M.describe(target), choice = { configuration = number - 1 } })
  end
  for _, processor in ipairs(M.processors()) do
    table.insert(found, { label = processor, choice = choice_of(processor) })
  end
  return found
end

---@param processor string? Without one, the user picks from a list.
function M.choose(processor)
  local buffer = vim.api.nvim_get_current_buf()
  if processor then
    return server.request(buffer, 'waitlens/chooseTarget', choice_of(processor))
  end
  if not server.attached(buffer) then
    return
  end
  vim.ui.select(options(vim.b.waitlens), {
    prompt = 'Processor',
    format_item = function(option)
      return option.label
    end,
  }, function(option)
    if option then
      server.request(buffer, 'waitlens/chooseTarget', option.choice)
    end
  end)
end

return M
