/** The status bar item that shows the processor and its origin, and the picker behind it. */

import * as path from "node:path";
import * as vscode from "vscode";
import { isServed } from "./languages";
import { CHOOSE_TARGET, type Choice, PROCESSORS, type Status } from "./protocol";
import type { Server } from "./server";

type Option = vscode.QuickPickItem & { choice?: Choice };

export function showTargetInStatusBar(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("target", vscode.StatusBarAlignment.Right, 101);
  item.name = "waitlens processor";
  const update = () => {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && server.statusOf(document);
    const hasAnalysis = status !== undefined && status.language !== "other";
    void vscode.commands.executeCommand("setContext", "waitlens.hasAnalysis", hasAnalysis);
    if (hasAnalysis) {
      Object.assign(item, describe(status), { command: "waitlens.chooseTarget" }).show();
    } else if (document && isServed(document) && server.problem) {
      const command = vscode.workspace.isTrusted ? "waitlens.restart" : "workbench.trust.manage";
      const text = `$(warning) waitlens: ${server.problem}`;
      Object.assign(item, { text, tooltip: "Waits are not being checked.", command }).show();
    } else {
      item.hide();
    }
  };
  return vscode.Disposable.from(
    item,
    server.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
  );
}

export async function chooseTarget(server: Server): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  const client = await server.running();
  const status = document && server.statusOf(document);
  if (!client || !status) {
    return;
  }
  const processors = await client.sendRequest(PROCESSORS);
  const options: Option[] = [
    ...ownConfigurations(status),
    { label: "other processors", kind: vscode.QuickPickItemKind.Separator },
    ...processors.map((processor) => ({ label: processor, choice: { processor } })),
  ];
  const placeHolder = `Processor for ${nameOf(status.root)}, until it is closed`;
  const picked = await vscode.window.showQuickPick(options, { placeHolder });
  if (picked) {
    await client.sendRequest(CHOOSE_TARGET, { textDocument: { uri: status.uri }, ...picked.choice });
  }
}

function ownConfigurations(status: Status): Option[] {
  if (status.isChosen) {
    return [{ label: "$(discard) Automatic", description: "from the file and its settings" }];
  }
  return status.targets.map((target, configuration) => ({
    label: `${target.processor}${configuration === status.shown ? " $(check)" : ""}`,
    description: `from ${plain(target.origin)}`,
    choice: { configuration },
  }));
}

function describe(status: Status): { text: string; tooltip: string } {
  const target = status.targets[status.shown];
  if (!target) {
    return { text: "$(warning) No processor", tooltip: "waitlens: click to choose a processor." };
  }
  const origin = plain(target.origin);
  const count = status.targets.length;
  const name = `${target.processor}${target.isGuess ? "?" : ""}`;
  const which = count > 1 ? ` (${status.shown + 1} of ${count})` : "";
  const through = status.root === status.uri ? "" : `, through ${nameOf(status.root)}`;
  const how = target.isGuess ? "guessed from" : "from";
  return {
    text: `$(chip) ${name}${which} · ${origin.replace(/^the |\S*[/\\]/g, "")}`,
    tooltip: `waitlens shows ${target.processor}, ${how} ${origin}${through}. Click to switch.`,
  };
}

function plain(origin: string): string {
  return origin.replaceAll("`", "");
}

function nameOf(uri: string): string {
  return path.posix.basename(vscode.Uri.parse(uri).path);
}
