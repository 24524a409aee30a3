-- Claims MIR, and the assembly files that are AMDGPU's. All others keep the type that Neovim gives.
local M = {}

local SHARED_SUFFIXES = { 's', 'S', 'asm', 'inc', 'isa', 'dis' }
local LINES_TO_READ = 5000
-- editors/vscode/src/languages.ts looks for the same signs.
local SIGNS = {
  [[\.amd(gcn|hsa)[_.]|waitlens: *mcpu]],
  [[^\s*s_(wait|endpgm|barrier)]],
  [[^\s*[sv]_\w+_[biuf](16|32|64)]],
  [[^\s*(global|buffer|flat|ds)_(load|store|read|write)_]],
}

---@param buffer integer?
local function assembly_type(_, buffer)
  local head = buffer and vim.api.nvim_buf_get_lines(buffer, 0, LINES_TO_READ, false) or {}
  return vim.fn.match(head, [[\v\c]] .. table.concat(SIGNS, '|')) >= 0 and 'amdgpu_asm' or nil
end

function M.register()
  -- A pattern is tried before Neovim's own rule (asm, or vmasm with a `.macro`), and may pass.
  local patterns, globs = {}, {}
  for _, suffix in ipairs(SHARED_SUFFIXES) do
    patterns['.*%.' .. suffix] = { assembly_type, { priority = 1 } }
    table.insert(globs, '*.' .. suffix)
  end
  vim.filetype.add({ extension = { mir = 'mir', amdgcn = 'amdgpu_asm' }, pattern = patterns })

  vim.api.nvim_create_autocmd('BufWritePost', {
    desc = 'A new file shows its architecture only once it has some text',
    group = vim.api.nvim_create_augroup('waitlens.filetype', {}),
    pattern = globs,
    callback = function(event)
      local options = vim.bo[event.buf]
      local is_generic = vim.list_contains({ '', 'asm', 'vmasm' }, options.filetype)
      if is_generic and assembly_type(event.file, event.buf) then
        options.filetype = 'amdgpu_asm'
      end
    end,
  })
end

return M
