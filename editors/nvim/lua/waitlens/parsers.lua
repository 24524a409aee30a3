-- Builds our two tree-sitter parsers from the checkout, and highlights with them.
local server = require('waitlens.server')

local M = {}

--- By filetype.
M.LANGUAGES = { amdgpu_asm = 'amdgpu_asm', mir = 'amdgpu_mir' }

local function library_of(language)
  return vim.fs.joinpath(vim.fn.stdpath('data'), 'waitlens', language .. '.so')
end

local function sources_of(language)
  local this_file = vim.uv.fs_realpath(debug.getinfo(1, 'S').source:sub(2))
  local checkout = vim.fn.fnamemodify(this_file, ':h:h:h:h:h')
  return vim.fs.joinpath(checkout, 'grammars', language, 'src')
end

function M.compiler()
  return vim.env.CC or 'cc'
end

--- Whether the parser is built and fits its queries, and if not, why.
function M.load(language)
  if not vim.uv.fs_stat(library_of(language)) then
    return false, 'not built'
  end
  return pcall(function()
    assert(vim.treesitter.language.add(language, { path = library_of(language) }))
    assert(vim.treesitter.query.get(language, 'highlights'), 'no highlight queries')
  end)
end

--- Without a parser, the buffer keeps its plain syntax highlighting.
function M.highlight(buffer)
  local filetype = vim.bo[buffer].filetype
  local language = M.LANGUAGES[filetype]
  if language and M.load(language) then
    vim.treesitter.language.register(language, filetype)
    vim.treesitter.start(buffer, language)
  end
end

--- Returns the compiler's complaint, if there is one.
local function compile(language)
  local sources, library = sources_of(language), library_of(language)
  vim.fn.mkdir(vim.fs.dirname(library), 'p')
  local command = vim.split(M.compiler(), ' +')
  vim.list_extend(command, { '-shared', '-fPIC', '-O2', '-I', sources, '-o', library })
  for name in vim.fs.dir(sources) do
    if vim.endswith(name, '.c') then
      table.insert(command, vim.fs.joinpath(sources, name))
    end
  end
  local has_started, process = pcall(vim.system, command)
  local result = has_started and process:wait() or { code = 1, stderr = process }
  return result.code ~= 0 and result.stderr or nil
end

function M.build()
  for _, language in pairs(M.LANGUAGES) do
    local complaint = compile(language)
    if complaint then
      return server.complain(('cannot build %s: %s'):format(language, complaint))
    end
  end
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(M.highlight)
  vim.notify('waitlens: built the parsers.')
end

return M
