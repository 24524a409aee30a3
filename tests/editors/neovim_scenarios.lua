-- Each scenario runs in a Neovim of its own, in a folder with the files of test_neovim.py.
local scenarios = {}

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, false), '\n')
end

local function file(name)
  return table.concat(vim.fn.readfile(name), '\n')
end

--- Waits until `look` gives a text that holds `wanted`.
local function see(wanted, look)
  local seen
  local is_found = vim.wait(arg[2] * 1000, function()
    seen = look() or ''
    return seen:find(wanted, 1, true) ~= nil
  end, 20)
  assert(is_found, ('wanted %q, but saw %q'):format(wanted, seen))
end

local function diagnostics()
  local codes = vim.tbl_map(function(each)
    return ('%s %d:%d'):format(each.code, each.lnum + 1, each.col + 1)
  end, vim.diagnostic.get(0))
  return '[' .. table.concat(codes, ', ') .. ']'
end

local function hints()
  local labels = vim.tbl_map(function(each)
    return ('%d: %s'):format(each.inlay_hint.position.line + 1, each.inlay_hint.label)
  end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
  return table.concat(labels, '\n')
end

local function lenses()
  local first = vim.lsp.codelens.get({ bufnr = 0 })[1]
  return first and first.lens.command.title
end

local function other_window()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return window ~= vim.api.nvim_get_current_win()
  end)
end

local function other_text()
  return other_window() and text_of(vim.api.nvim_win_get_buf(other_window()))
end

local function go_to(line, column)
  vim.api.nvim_win_set_cursor(0, { line, column or 4 })
  vim.api.nvim_exec_autocmds('CursorMoved', { buf = 0 })
end

local function open(name)
  vim.cmd.edit(name)
  see('gfx', require('waitlens').status)
end

local function hover_shows(wanted)
  vim.lsp.buf.hover()
  see(wanted, other_text)
  vim.api.nvim_win_close(other_window(), true)
end

local function apply_action(title)
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return action.title:find(title, 1, true) ~= nil
    end,
  })
end

local function diff_shows(name)
  see(file(name), other_text)
  assert(vim.wo.diff and vim.wo[other_window()].diff, 'both windows are in diff mode')
end

--- Another Neovim, in a terminal of this one. Only such a one draws, and takes keys in Insert mode.
local function with_a_screen()
  local plugin = vim.fs.dirname(vim.fs.dirname(vim.api.nvim_get_runtime_file('lsp/waitlens.lua', false)[1]))
  local socket = vim.fn.tempname()
  local command = { vim.v.progpath, '--clean', '-n', '--listen', socket }
  vim.list_extend(command, { '--cmd', 'set runtimepath^=' .. vim.fn.fnameescape(plugin) })
  vim.fn.jobstart(command, { term = true })
  local terminal = vim.api.nvim_get_current_buf()
  -- The socket's file exists a moment before it takes connections.
  local channel
  see('connected', function()
    local is_connected, answer = pcall(vim.fn.sockconnect, 'pipe', socket, { rpc = true })
    channel = answer
    return is_connected and 'connected' or answer
  end)
  see('1', function()
    return tostring(vim.rpcrequest(channel, 'nvim_get_vvar', 'vim_did_enter'))
  end)
  return {
    type = function(keys)
      vim.rpcrequest(channel, 'nvim_input', keys)
    end,
    asking = function(expression)
      return function()
        return vim.rpcrequest(channel, 'nvim_exec_lua', 'return ' .. expression, {})
      end
    end,
    screen = function()
      return text_of(terminal)
    end,
  }
end

function scenarios.assembly_has_a_diagnostic_a_hint_a_hover_and_a_fix()
  open('add.s')
  see('[missing-wait 7:21, missing-wait 6:3]', diagnostics)
  see('5: vmcnt 2', hints)
  go_to(7)
  hover_shows('`global_load_dword` → `v2`')
  apply_action('vmcnt(0)')
  see(file('fixed.s'), text_of)
  see('[]', diagnostics)
  see('6: retires v1, v2', hints)
end

function scenarios.mir_has_a_diagnostic_a_hint_a_hover_and_a_fix()
  open('copy.mir')
  see('wait-added 11:', diagnostics)
  see('11: + vmcnt(0)', hints)
  go_to(11)
  hover_shows('GLOBAL_LOAD_DWORD')
  apply_action('all of copy')
  see(file('passed.mir'), text_of)
  -- What is left is the second RUN line's, whose processor reads the mask differently.
  see('[wait-changed 10:5]', diagnostics)
end

function scenarios.the_diff_of_assembly_follows_edits()
  open('add.s')
  vim.cmd('Waitlens diff')
  diff_shows('fixed.s')
  vim.fn.append(0, '; a new line')
  see('; a new line\n' .. file('fixed.s'), other_text)
end

function scenarios.the_lens_opens_the_diff_of_mir()
  open('copy.mir')
  see('1 added, 1 removed', lenses)
  go_to(4)
  vim.lsp.codelens.run()
  diff_shows('passed.mir')
end

function scenarios.the_timeline_follows_the_cursor_and_jumps()
  local function row_under_its_cursor()
    return vim.api.nvim_win_call(other_window(), vim.api.nvim_get_current_line)
  end
  for name, last in pairs({ ['add.s'] = { 9, 's_endpgm' }, ['copy.mir'] = { 12, 'S_ENDPGM' } }) do
    open(name)
    vim.cmd('Waitlens timeline')
    see('vmcnt', other_text)
    assert(vim.wo[other_window()].winbar:find('vmcnt'), 'the lanes are named above the rows')
    go_to(last[1])
    see(last[2], row_under_its_cursor)
    vim.api.nvim_set_current_win(vim.fn.bufwinid('waitlens://*timeline'))
    assert(vim.fn.search([[\cglobal_load]]) > 0)
    vim.cmd.normal(vim.keycode('<CR>'))
    assert(vim.fn.bufname() == name and vim.fn.getline('.'):lower():find('global_load'))
    vim.cmd('Waitlens timeline')
    assert(not other_window(), 'the command closes it again')
  end
end

function scenarios.a_hazards_text_stays_in_a_half_width_timeline()
  open('add.s')
  vim.cmd('Waitlens timeline')
  see('missing-wait: needs vmcnt(0)  v_add_f32', other_text)
end

function scenarios.the_processor_and_the_run_line_can_be_switched()
  open('add.s')
  vim.cmd('Waitlens target gfx90a')
  see('gfx90a from your choice', require('waitlens').status)
  assert(vim.deep_equal(vim.fn.getcompletion('Waitlens target gfx95', 'cmdline'), { 'gfx950' }))
  open('copy.mir')
  vim.ui.select = function(options, _, pick)
    pick(options[2])
  end
  vim.cmd('Waitlens target')
  see('gfx1100 from', require('waitlens').status)
end

function scenarios.only_our_files_are_claimed()
  local types = { ['macro.s'] = 'amdgpu_asm', ['copy.mir'] = 'mir', ['x86.s'] = 'asm' }
  for name, filetype in pairs(types) do
    vim.cmd.edit(name)
    assert(vim.bo.filetype == filetype, name .. ' is ' .. vim.bo.filetype)
  end
end

function scenarios.a_kernel_is_claimed_as_it_is_typed()
  local editor = with_a_screen()
  editor.type(':edit new.s<CR>ik:<CR>global_load_dword v1, v[8:9], off<CR>v_mov_b32 v2, v1<CR>')
  see('i amdgpu_asm', editor.asking('vim.fn.mode() .. " " .. vim.bo.filetype'))
  see('missing-wait', editor.asking('vim.inspect(vim.diagnostic.get(0))'))
end

function scenarios.unsaved_edits_to_an_include_of_symbols_reach_its_root()
  vim.cmd.edit('counts.inc')
  open('counted.s')
  see('retires v1, v2', hints)
  vim.fn.setbufline('counts.inc', 1, '.set left, 1')
  see('missing-wait', diagnostics)
end

function scenarios.completion_replaces_the_whole_count()
  local editor = with_a_screen()
  editor.type(':edit add.s<CR>')
  see('gfx', editor.asking('require("waitlens").status()'))
  for _, place in ipairs({ 'f(a', 'f)i', 'fvli' }) do
    editor.type('6Gccs_waitcnt vmcnt(3)<Esc>0' .. place .. '<C-x><C-o>')
    see('true', editor.asking('tostring(vim.fn.getline(6):find("(0", 1, true) ~= nil)'))
    editor.type('<Esc>')
    see('n [s_waitcnt vmcnt(0)]', editor.asking('vim.fn.mode() .. " [" .. vim.trim(vim.fn.getline(6)) .. "]"'))
  end
end

function scenarios.tokens_highlight_with_nothing_built_and_names_can_be_changed()
  open('add.s')
  see('inFlight', function()
    return vim.inspect(vim.lsp.semantic_tokens.get_at_pos(0, 6, 20))
  end)
  go_to(3, 0)
  vim.lsp.buf.rename('sum')
  see('.globl sum\nsum:', text_of)
end

function scenarios.the_diff_of_a_fix_inside_an_include_shows_that_file()
  open('split.s')
  see('1 added in sum.inc', lenses)
  go_to(3, 0)
  vim.lsp.codelens.run()
  see('s_waitcnt vmcnt(0)\n  v_add_f32', other_text)
  assert(vim.fn.bufname():find('sum.inc'))
end

function scenarios.the_diff_follows_the_run_line_and_names_its_processor()
  open('copy.mir')
  vim.cmd('Waitlens diff')
  diff_shows('passed.mir')
  vim.cmd('tabprevious | Waitlens target gfx1100')
  vim.cmd.tabnext()
  see('S_WAITCNT 1015', other_text)
  assert(vim.fn.bufname(vim.fn.winbufnr(other_window())):find('on gfx1100'))
end

function scenarios.checking_on_save_follows_a_file_that_is_rewritten_on_disk()
  vim.lsp.config('waitlens', { settings = { waitlens = { checkOn = 'save' } } })
  open('add.s')
  see('missing-wait', diagnostics)
  vim.fn.writefile(vim.list_extend(vim.fn.readfile('fixed.s'), { '; longer' }), 'add.s')
  vim.cmd.checktime()
  see('[]', diagnostics)
end

function scenarios.a_large_file_has_hints_and_tokens_on_the_screen_after_a_jump()
  local editor = with_a_screen()
  editor.type(':edit long.s<CR>')
  see('offset:0 vmcnt 1', editor.screen)
  editor.type('G')
  see('offset:999 vmcnt 1', editor.screen)
  see('keyword', editor.asking('vim.inspect(vim.lsp.semantic_tokens.get_at_pos(0, 4001, 4))'))
  see('false', editor.asking('tostring(#vim.lsp.inlay_hint.get({ bufnr = 0 }) > 500)'))
end

function scenarios.a_dump_is_claimed_and_a_test_in_llvm_ir_is_served_as_it_is()
  vim.cmd.edit('llc.txt')
  assert(vim.bo.filetype == 'mir')
  see('vmcnt 1', hints)
  open('test.ll')
  assert(vim.bo.filetype == 'llvm')
  see('retires v0', hints)
  vim.cmd.edit('x86.ll')
  vim.wait(100)
  assert(not require('waitlens.server').client(0))
end

function scenarios.mir_has_signature_help()
  open('copy.mir')
  go_to(10, 48)
  vim.lsp.buf.signature_help()
  see('vaddr', other_text)
end

function scenarios.a_loop_is_renumbered_and_checks_are_updated()
  open('loop.s')
  go_to(12)
  apply_action('waits of this loop')
  see('vmcnt(1)\n  v_mov_b32 v6', text_of)
  open('checked.mir')
  go_to(11)
  apply_action('checks of the file')
  see('CHECK-NEXT: S_WAITCNT 3952', text_of)
end

function scenarios.built_parsers_highlight_and_pass_the_health_check()
  open('add.s')
  vim.cmd('Waitlens build')
  for name, line in pairs({ ['add.s'] = 6, ['copy.mir'] = 9 }) do
    vim.cmd.edit(name)
    vim.treesitter.get_parser(0):parse(true)
    assert(#vim.treesitter.get_captures_at_pos(0, line - 1, 5) > 0, name .. ' is highlighted')
  end
  vim.cmd('checkhealth waitlens')
  see('amdgpu_mir is built', text_of)
  assert(text_of():find('OK waitlens %d') and not text_of():find('WARNING'), text_of())
end

function scenarios.a_missing_server_is_explained()
  local messages = ''
  vim.notify = function(message)
    messages = messages .. message
  end
  vim.lsp.config('waitlens', { cmd = { 'no-such-waitlens', 'server' } })
  vim.cmd.edit('add.s')
  assert(messages:find('pip install'), messages)
  vim.cmd('checkhealth waitlens')
  see('`no-such-waitlens` was not found', text_of)
end

function scenarios.the_help_page_has_tags()
  vim.fn.mkdir('doc')
  vim.uv.fs_copyfile(vim.api.nvim_get_runtime_file('doc/waitlens.txt', false)[1], 'doc/waitlens.txt')
  vim.cmd.helptags('doc')
  assert(file('doc/tags'):find(':Waitlens-timeline', 1, true))
end

scenarios[arg[1]]()
