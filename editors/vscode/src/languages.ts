/** Claims the assembly files that are AMDGPU's, and leaves all others to their own extensions. */

import * as vscode from "vscode";

const ASSEMBLY = "amdgpu-asm";
export const SELECTOR = [ASSEMBLY, "mir"].flatMap((language) =>
  ["file", "untitled"].map((scheme) => ({ language, scheme })),
);

const SHARED_SUFFIX = /\.(s|asm|inc|isa|dis)$/i;
const LINES_TO_READ = 5000;
// editors/nvim/lua/waitlens/filetype.lua looks for the same signs.
const SIGNS = [
  /\.amd(gcn|hsa)[_.]|waitlens: *mcpu/,
  /^[ \t]*s_(wait|endpgm|barrier)/,
  /^[ \t]*[sv]_\w+_[biuf](16|32|64)/,
  /^[ \t]*(global|buffer|flat|ds)_(load|store|read|write)_/,
];
const ANY_SIGN = new RegExp(SIGNS.map((sign) => sign.source).join("|"), "im");

export function isServed(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SELECTOR, document) > 0;
}

export function claimAssemblyFiles(): vscode.Disposable {
  // A change of language reopens the document, and a user who changes it back means it.
  const claimed = new WeakSet<vscode.TextDocument>();
  const claim = (document: vscode.TextDocument) => {
    if (!claimed.has(document) && isAmdgpuAssembly(document)) {
      claimed.add(document);
      void vscode.languages.setTextDocumentLanguage(document, ASSEMBLY);
    }
  };
  vscode.workspace.textDocuments.forEach(claim);
  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(claim),
    vscode.workspace.onDidSaveTextDocument(claim),
  );
}

function isAmdgpuAssembly(document: vscode.TextDocument): boolean {
  const head = new vscode.Range(0, 0, LINES_TO_READ, 0);
  return SHARED_SUFFIX.test(document.uri.path) && ANY_SIGN.test(document.getText(head));
}
