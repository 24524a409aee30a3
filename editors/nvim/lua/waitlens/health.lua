local parsers = require('waitlens.parsers')
local server = require('waitlens.server')

local M = {}

local function check_server()
  vim.health.start('Server')
  local program, is_found = server.program()
  if not is_found then
    vim.health.error(('`%s` was not found'):format(program), server.HOW_TO_INSTALL)
  elseif program then
    local command = vim.tbl_map(function(word)
      return word == 'server' and '--version' or word
    end, vim.lsp.config.waitlens.cmd)
    local result = vim.system(command, { text = true }):wait(30000)
    if result.code == 0 then
      vim.health.ok(('%s at %s'):format(vim.trim(result.stdout), vim.fn.exepath(program)))
    else
      vim.health.error(('`%s` fails: %s'):format(program, result.stderr), server.HOW_TO_INSTALL)
    end
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = 'waitlens' })) do
    for buffer in pairs(client.attached_buffers) do
      local status = vim.api.nvim_buf_call(buffer, require('waitlens').status)
      vim.health.info(vim.fn.bufname(buffer) .. ': ' .. (status ~= '' and status or 'no processor'))
    end
  end
end

local function check_parsers()
  vim.health.start('Highlighting')
  for _, language in vim.spairs(parsers.LANGUAGES) do
    local is_ready, problem = parsers.load(language)
    if is_ready then
      vim.health.ok(language .. ' is built')
    else
      local advice = ('Run :Waitlens build, which needs `%s`.'):format(parsers.compiler())
      vim.health.warn(('%s: %s'):format(language, problem), advice)
    end
  end
end

function M.check()
  check_server()
  check_parsers()
end

return M
