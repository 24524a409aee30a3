-- The timeline of the function under the cursor, in a split that follows the cursor.
local scratch = require('waitlens.scratch')
local server = require('waitlens.server')

local M = {}

local NAMESPACE = vim.api.nvim_create_namespace('waitlens.timeline')
local STYLES = {
  bold = { 'WaitlensHeading', 'Title' },
  faint = { 'WaitlensFaint', 'Comment' },
  bar = { 'WaitlensBar', 'DiagnosticInfo' },
  use = { 'WaitlensUse', 'DiagnosticOk' },
  error = { 'WaitlensHazard', 'DiagnosticError' },
  added = { 'WaitlensAdded', 'Added' },
  removed = { 'WaitlensRemoved', 'Removed' },
}

---@class waitlens.Timeline
---@field source integer
---@field source_window integer
---@field buffer integer
---@field window integer
---@field drawn? table The server's last answer.

---@type waitlens.Timeline?
local shown

local function is_open(timeline)
  return timeline
    and vim.api.nvim_win_is_valid(timeline.window)
    and vim.api.nvim_win_get_buf(timeline.window) == timeline.buffer
end

local function cursor_line(timeline)
  local window = timeline.source_window
  return vim.api.nvim_win_is_valid(window) and vim.api.nvim_win_get_cursor(window)[1] - 1 or 0
end

local function mark_cursor(timeline)
  local line, rows, nearest = cursor_line(timeline), timeline.drawn.rows, 1
  for number, row in ipairs(rows) do
    nearest = row.line <= line and row.line > rows[nearest].line and number or nearest
  end
  vim.api.nvim_win_set_cursor(timeline.window, { nearest, 0 })
end

local function draw(timeline)
  local lines, marks = {}, {}
  for number, row in ipairs(timeline.drawn.rows) do
    local text = ''
    for _, piece in ipairs(row.pieces) do
      local style = STYLES[piece[2]]
      if style then
        local extent = { end_col = #text + #piece[1], hl_group = style[1] }
        table.insert(marks, { number - 1, #text, extent })
      end
      text = text .. piece[1]
    end
    lines[number] = text
    -- The names of the lanes stay in sight as the rows scroll.
    if row.pieces[1] and row.pieces[1][2] == 'bold' then
      vim.wo[timeline.window][0].winbar = '%#WaitlensHeading#' .. text:gsub('%%', '%%%%') .. '%<'
    end
  end
  scratch.fill(timeline.buffer, lines)
  vim.api.nvim_buf_clear_namespace(timeline.buffer, NAMESPACE, 0, -1)
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(timeline.buffer, NAMESPACE, unpack(mark))
  end
  mark_cursor(timeline)
end

local function fetch(timeline)
  local params = { line = cursor_line(timeline) }
  server.request(timeline.source, 'waitlens/timeline', params, function(drawn)
    if is_open(timeline) then
      timeline.drawn = drawn
      draw(timeline)
    end
  end)
end

local function follow_cursor(timeline)
  timeline.source_window = vim.api.nvim_get_current_win()
  local line, drawn = cursor_line(timeline), timeline.drawn
  if drawn and drawn.firstLine <= line and line <= drawn.lastLine then
    mark_cursor(timeline)
  else
    fetch(timeline)
  end
end

local function jump(timeline)
  local row = timeline.drawn and timeline.drawn.rows[vim.fn.line('.')]
  local window = vim.fn.bufwinid(timeline.source)
  if row and window ~= -1 then
    vim.api.nvim_set_current_win(window)
    vim.cmd.normal({ (row.line + 1) .. 'G^', bang = true })
  end
end

local function open()
  for _, style in pairs(STYLES) do
    vim.api.nvim_set_hl(0, style[1], { link = style[2], default = true })
  end
  local buffer = scratch.create('timeline')
  local timeline = {
    source = vim.api.nvim_get_current_buf(),
    source_window = vim.api.nvim_get_current_win(),
    buffer = buffer,
    window = vim.api.nvim_open_win(buffer, false, { split = 'right', style = 'minimal' }),
  }
  vim.wo[timeline.window][0].wrap = false
  vim.wo[timeline.window][0].cursorline = true
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buf = buffer, desc = 'Close the timeline' })
  vim.keymap.set('n', '<CR>', function()
    jump(timeline)
  end, { buf = buffer, desc = 'Go to this line' })
  vim.api.nvim_create_autocmd('CursorMoved', {
    buf = timeline.source,
    callback = function()
      if not is_open(timeline) then
        return true
      end
      follow_cursor(timeline)
    end,
  })
  server.follow(timeline.source, buffer, function()
    fetch(timeline)
  end)
  fetch(timeline)
  return timeline
end

--- Opens it for the current buffer, or closes it if it is open for that buffer.
function M.toggle()
  local current = vim.api.nvim_get_current_buf()
  if is_open(shown) then
    vim.api.nvim_win_close(shown.window, true)
    if current == shown.source or current == shown.buffer then
      return
    end
  end
  if server.attached(current) then
    shown = open()
  end
end

return M
