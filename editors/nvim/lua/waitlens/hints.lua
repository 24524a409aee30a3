-- Turns on inlay hints and code lenses, and keeps hints quick in large files.
local M = {}

local METHOD = 'textDocument/inlayHint'
local LARGE = 2000
local MARGIN = 200

local narrowed = setmetatable({}, { __mode = 'k' })

--- The first and last line that any window shows of a buffer.
local function visible_lines(buffer)
  local first, last = math.huge, 0
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    first = math.min(first, vim.fn.line('w0', window))
    last = math.max(last, vim.fn.line('w$', window))
  end
  return math.min(first, last), last
end

local function narrow(params, buffer)
  if vim.api.nvim_buf_line_count(buffer) > LARGE then
    local first, last = visible_lines(buffer)
    first, last = math.max(first - MARGIN, 0), last + MARGIN
    vim.b[buffer].waitlens_hinted = { first, last }
    params.range.start = { line = first, character = 0 }
    params.range['end'] = { line = last, character = 0 }
  end
end

local function has_left_hinted_lines(buffer)
  local hinted = vim.b[buffer].waitlens_hinted
  local first, last = visible_lines(buffer)
  return hinted and (first <= hinted[1] or last > hinted[2])
end

--- On each change Neovim asks for the hints of the whole buffer. Ask for those near the screen.
local function narrow_requests(client)
  local request = client.request
  function client.request(self, method, params, handler, buffer)
    if method == METHOD and buffer then
      narrow(params, buffer)
    end
    return request(self, method, params, handler, buffer)
  end
  vim.api.nvim_create_autocmd({ 'WinScrolled', 'BufWinEnter' }, {
    callback = function()
      if client:is_stopped() then
        return true
      end
      if vim.iter(vim.fn.tabpagebuflist()):any(has_left_hinted_lines) then
        local refresh = 'workspace/inlayHint/refresh'
        vim.lsp.handlers[refresh](nil, nil, { client_id = client.id, method = refresh })
      end
    end,
  })
end

---@param client vim.lsp.Client
function M.enable(client, buffer)
  if not narrowed[client] then
    narrowed[client] = true
    narrow_requests(client)
  end
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  vim.lsp.codelens.enable(true, { bufnr = buffer })
end

return M
