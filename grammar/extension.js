// Makes this folder a VS Code extension that starts `mesh lsp` for Mesh files.

const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const server = { command: "mesh", args: ["lsp"] };
  const client = new LanguageClient("Mesh", server, { documentSelector: [{ language: "mesh" }] });
  context.subscriptions.push(client);
  return client.start();
};
