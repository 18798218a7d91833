// node bundle.js MODULE FOLDER: writes the site, given the engine's WebAssembly module.

import { build } from "esbuild";
import { marked } from "marked";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [module, folder] = process.argv.slice(2);
const here = (/** @type {string[]} */ ...parts) => join(import.meta.dirname, ...parts);

/** @param {string} lesson Its folder in tour/, such as `01-processors`. */
function template(lesson) {
  const read = (/** @type {string} */ file) => readFileSync(here("tour", lesson, file), "utf8");
  const data = {
    name: lesson.replace(/^\d+-/, ""),
    start: read("start.mesh"),
    answer: read("answer.mesh"),
    judge: read("lesson.md").includes("**Verify**") ? "verify" : "run",
  };
  const attributes = Object.entries(data).map(
    ([key, value]) => `data-${key}="${value.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}"`,
  );
  return `<template class="lesson" ${attributes.join(" ")}>${marked(read("lesson.md"))}</template>`;
}

/** The notices of the packages that the scripts include. */
function licences() {
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap(
      (it) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(it)?.[0] ?? [],
    ),
  );
  return [...packages].sort().map((place) => {
    const read = (/** @type {string} */ file) => readFileSync(join(place, file), "utf8");
    const { name, license } = JSON.parse(read("package.json"));
    const files = readdirSync(place).filter((file) => /^licen[cs]e/i.test(file));
    return [`${name} (${license})`, ...files.map(read)].join("\n\n");
  });
}

const { metafile } = await build({
  metafile: true,
  entryPoints: ["main.ts", "worker.ts", "style.css"].map((file) => here("src", file)),
  outdir: folder,
  bundle: true,
  minify: true,
  target: "es2023",
});
const lessons = readdirSync(here("tour")).sort().map(template).join("\n");
const page = readFileSync(here("src/index.html"), "utf8").replace(
  "<!-- lessons -->",
  () => lessons,
);
writeFileSync(join(folder, "index.html"), page);
const packed = execFileSync("xz", ["--stdout", "--check=crc32", module], { maxBuffer: Infinity });
writeFileSync(join(folder, "engine.wasm.xz"), packed);
copyFileSync(here("src/logo.svg"), join(folder, "logo.svg"));
writeFileSync(join(folder, "licences.txt"), licences().join("\n\n"));
