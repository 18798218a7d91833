// Colours from the grammar that other editors use.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import type { StringStream } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import grammar from "../../grammar/mesh.tmLanguage.json";

/** The part of TextMate's format that the grammar uses. */
interface Pattern {
  include?: string;
  name?: string;
  match?: string;
  begin?: string;
  end?: string;
  patterns?: Pattern[];
}

interface Rule {
  start: RegExp;
  token: string | null;
  /** For a rule that spans others. */
  inside?: { end: RegExp; rules: Rule[] };
}

/** By the start of a scope's name, CodeMirror's name for it. */
const TOKENS = {
  comment: "comment",
  string: "string",
  constant: "number",
  invalid: "invalid",
  "keyword.operator.mesh": "operator",
  keyword: "keyword",
  storage: "keyword",
  "entity.name.function": "labelName",
  "entity.name.type": "typeName",
  support: "typeName",
};

function expression(source: string): RegExp {
  return new RegExp(source.replaceAll("[:alpha:]", "A-Za-z").replaceAll("[:upper:]", "A-Z"), "y");
}

function rulesOf(pattern: Pattern): Rule[] {
  const repository: Record<string, Pattern> = grammar.repository;
  if (pattern.include) return rulesOf(repository[pattern.include.slice(1)]);
  const rules = (pattern.patterns ?? []).flatMap(rulesOf);
  const start = pattern.match ?? pattern.begin;
  if (!start) return rules;
  const token = Object.entries(TOKENS).find(([scope]) => pattern.name?.startsWith(scope));
  const inside = pattern.end ? { end: expression(pattern.end), rules } : undefined;
  return [{ start: expression(start), token: token?.[1] ?? null, inside }];
}

/** Unlike `stream.match`, this lets an expression look behind. */
function takes(stream: StringStream, pattern: RegExp): boolean {
  pattern.lastIndex = stream.pos;
  if (!pattern.test(stream.string)) return false;
  stream.pos = pattern.lastIndex;
  return true;
}

const TOP_LEVEL = rulesOf({ patterns: grammar.patterns });

const language = StreamLanguage.define<Rule[]>({
  startState: () => [],
  copyState: (open) => [...open],
  token(stream, open) {
    // Nothing in the grammar spans lines.
    if (stream.sol()) open.length = 0;
    const around = open.at(-1);
    if (around?.inside && takes(stream, around.inside.end)) return open.pop()?.token ?? null;
    const rule = (around?.inside?.rules ?? TOP_LEVEL).find((it) => takes(stream, it.start));
    if (rule?.inside) open.push(rule);
    if (!rule) stream.next();
    return (rule ?? around)?.token ?? null;
  },
  languageData: { commentTokens: { line: "//" }, closeBrackets: { brackets: [...'([{"'] } },
});

const style = HighlightStyle.define([
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: tags.string, color: "var(--string)" },
  { tag: tags.number, color: "var(--number)" },
  { tag: tags.keyword, color: "var(--keyword)", fontWeight: "600" },
  { tag: tags.operator, color: "var(--muted)" },
  { tag: tags.labelName, color: "var(--accent)" },
  { tag: tags.typeName, color: "var(--type)" },
  { tag: tags.invalid, color: "var(--bad)" },
]);

export const highlighting = [language, syntaxHighlighting(style)];
