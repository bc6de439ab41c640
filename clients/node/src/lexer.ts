export type Dialect = "postgres" | "mysql";

export interface Syntax {
  readonly dialect: Dialect;
  /** Whether a backslash escapes the next character of an ordinary string. */
  readonly backslashes: boolean;
}

export interface Token {
  /** `code` is a comment that MySQL runs. */
  readonly kind: "word" | "quoted" | "parameter" | "code" | "symbol";
  /** A word is in lower case. */
  readonly text: string;
  readonly start: number;
}

const plainly = (quote: string): string => `${quote}[^${quote}]*${quote}`;
const escaping = (quote: string): string => String.raw`${quote}[^${quote}\\]*(?:\\.[^${quote}\\]*)*${quote}`;
const word = String.raw`[\w\u0080-\uffff][\w$\u0080-\uffff]*`;

function postgres(string: typeof plainly): RegExp {
  const dollars = String.raw`(?<tag>\$(?:[a-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$).*?\k<tag>`;
  const quoted = [`e(?:${escaping("'")})+`, string("'"), plainly('"'), dollars].join("|");
  const blank = String.raw`[ \t-\r]+|--[^\r\n]*`;
  return new RegExp(
    String.raw`(?<blank>${blank})|(?<nested>/\*)|(?<quoted>${quoted})|(?<parameter>\$\d+)|(?<word>${word})|.`,
    "isy",
  );
}

function mysql(string: typeof plainly): RegExp {
  const quoted = [string("'"), string('"'), plainly("`")].join("|");
  const blank = String.raw`[ \t-\r]+|(?:#|--(?=\s|$))[^\n]*|/\*.*?\*/`;
  return new RegExp(
    String.raw`(?<code>/\*M?!.*?\*/)|(?<blank>${blank})|(?<quoted>${quoted})|(?<parameter>\?)|(?<word>${word})|.`,
    "isy",
  );
}

const patterns = {
  postgres: { plain: postgres(plainly), escaping: postgres(escaping) },
  mysql: { plain: mysql(plainly), escaping: mysql(escaping) },
};
const kinds = ["word", "quoted", "parameter", "code"] as const;

function endOfNestedComment(sql: string, start: number): number {
  let depth = 0;
  for (const mark of sql.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return start + mark.index + 2;
  }
  return sql.length;
}

/** Splits SQL only as far as is needed to tell its keywords and parameters from its strings and comments. */
export function tokenize(sql: string, syntax: Syntax): Token[] {
  const pattern = patterns[syntax.dialect][syntax.backslashes ? "escaping" : "plain"];
  const tokens: Token[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(sql); match; match = pattern.exec(sql)) {
    const groups = match.groups ?? {};
    if (groups.nested) pattern.lastIndex = endOfNestedComment(sql, match.index);
    else if (!groups.blank) {
      const kind = kinds.find((name) => groups[name]) ?? "symbol";
      tokens.push({ kind, text: kind === "word" ? match[0].toLowerCase() : match[0], start: match.index });
    }
  }
  return tokens;
}

/** Gives `sql` with each placeholder replaced. `before` has the texts of the three tokens before it. */
export function replaceParameters(
  sql: string,
  syntax: Syntax,
  replace: (placeholder: string, before: string[]) => string,
): string {
  const tokens = tokenize(sql, syntax);
  let result = "";
  let copied = 0;
  tokens.forEach((token, index) => {
    if (token.kind !== "parameter") return;
    const before = tokens.slice(Math.max(0, index - 3), index).map(({ text }) => text);
    result += sql.slice(copied, token.start) + replace(token.text, before);
    copied = token.start + token.text.length;
  });
  return result + sql.slice(copied);
}
