/** The buffer beside what the pass, or all fixes, would make of it. */

import * as path from "node:path";
import * as vscode from "vscode";
import { PREVIEW, type Preview } from "./protocol";
import type { Server } from "./server";

export const PREVIEW_SCHEME = "waitlens-preview";

export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  /** What `show` has just fetched, so that the fixes are not proved twice. */
  private fetched: { uri: string; text: string } | undefined;

  constructor(private readonly server: Server) {}

  async show(document: vscode.TextDocument, line?: number): Promise<void> {
    const preview = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Working out the wait changes" },
      () => this.previewOf(document.uri.toString()),
    );
    if (!preview) {
      return;
    }
    const original = vscode.Uri.parse(preview.uri);
    const name = path.posix.basename(original.path);
    if (!preview.summary) {
      void vscode.window.showInformationMessage(`${name} would be the same ${preview.title}.`);
      return;
    }
    const changed = previewUri(original);
    this.fetched = { uri: changed.toString(), text: preview.text };
    this.changes.fire(changed);
    const opened = await vscode.workspace.openTextDocument(changed);
    await vscode.languages.setTextDocumentLanguage(opened, document.languageId);
    const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
    const title = `${name} ↔ ${preview.title}`;
    await vscode.commands.executeCommand("vscode.diff", original, changed, title, { selection });
  }

  /** Keeps an open diff up to date. */
  refresh(original: vscode.Uri): void {
    this.fetched = undefined;
    const uri = previewUri(original).toString();
    if (vscode.window.visibleTextEditors.some((each) => each.document.uri.toString() === uri)) {
      this.changes.fire(previewUri(original));
    }
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string | undefined> {
    return (this.fetched?.uri === uri.toString() ? this.fetched : await this.previewOf(uri.query))
      ?.text;
  }

  private async previewOf(uri: string): Promise<Preview | null | undefined> {
    const client = await this.server.running();
    return client?.sendRequest(PREVIEW, { textDocument: { uri } });
  }
}

function previewUri(original: vscode.Uri): vscode.Uri {
  return vscode.Uri.from({ scheme: PREVIEW_SCHEME, path: original.path, query: original.toString() });
}
