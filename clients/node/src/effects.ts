import { type Syntax, type Token, tokenize } from "./lexer";

/** What a transaction's queries see, from the easiest to cache to the hardest. */
export enum Isolation {
  Committed,
  Snapshot,
  Uncommitted,
}

/** What one statement does to its connection, as far as its text tells. */
export type Effect =
  /** With `calls`, it calls a function that may write or change the session. */
  | { readonly kind: "read"; readonly calls: boolean }
  /** A write, a lock, or anything unknown. With `alters`, it may also change the session. */
  | { readonly kind: "write"; readonly alters: boolean; readonly temporary?: boolean }
  | { readonly kind: "begin"; readonly isolation: Isolation | undefined; readonly snapshot: boolean }
  | { readonly kind: "end"; readonly chain: boolean }
  | { readonly kind: "isolate"; readonly isolation: Isolation | undefined }
  | { readonly kind: "set"; readonly local: boolean; readonly isolation?: Isolation; readonly autocommit?: boolean }
  | { readonly kind: "savepoint" | "show" | "reset" };

export const unknownEffect: Effect = { kind: "write", alters: true };

const longestText = 1 << 20;
const words = (list: string): Set<string> => new Set(list.trim().split(/\s+/));
const writes = words("insert update delete merge replace");

// Keywords, types and built-in functions that come before a parenthesis and change nothing. One that is missing
// costs only hits.
const harmless = words(`
  select from join lateral on using where and or not in exists any all some as by having over filter group values
  union intersect except distinct case when then else between like ilike is limit offset materialized array row
  rollup cube sets partition index against match interval zone cast convert char varchar varying numeric decimal
  timestamp timestamptz datetime time date count sum avg min max bool_and bool_or every stddev variance string_agg
  array_agg group_concat row_number rank dense_rank ntile lag lead first_value last_value percentile_cont
  percentile_disc coalesce nullif ifnull if isnull greatest least abs round ceil ceiling floor trunc mod power sqrt
  random rand lower upper length char_length concat concat_ws substring substr left right trim ltrim rtrim lpad rpad
  position split_part format md5 now extract date_trunc date_part date_format date_add date_sub datediff to_char
  to_date to_timestamp year month day unnest generate_series cardinality array_length array_to_string to_json to_jsonb
  row_to_json json_agg jsonb_agg json_build_array json_build_object jsonb_build_array jsonb_build_object json_array
  json_object json_arrayagg json_objectagg json_object_agg jsonb_object_agg json_extract json_unquote json_contains
  to_tsvector to_tsquery plainto_tsquery websearch_to_tsquery ts_rank version`);

export function isolationIn(text: string): Isolation | undefined {
  if (/read[ -]uncommitted/i.test(text)) return Isolation.Uncommitted;
  if (/repeatable[ -]read|serializable/i.test(text)) return Isolation.Snapshot;
  return /read[ -]committed/i.test(text) ? Isolation.Committed : undefined;
}

function ofQuery(tokens: readonly Token[]): Effect {
  let calls = false;
  let changes = false;
  tokens.forEach(({ kind, text }, index) => {
    const next = tokens[index + 1]?.text;
    const previous = tokens[index - 1]?.text;
    if (next === "(" && (kind === "word" || kind === "quoted")) {
      if (text !== "replace") calls ||= previous === "." || !harmless.has(text);
    } else if (kind === "word" && previous !== ".") {
      changes ||= writes.has(text) || text === "into";
      changes ||= text === "share" && ["for", "key", "in"].includes(previous ?? "");
      calls ||= text === "nextval" || (text === "next" && next === "value");
    }
  });
  return (changes as boolean) ? unknownEffect : { kind: "read", calls };
}

function ofSetting(text: string): Effect {
  if (/^set (statement|transaction snapshot) /.test(text)) return unknownEffect;
  if (text.startsWith("set transaction ")) return { kind: "isolate", isolation: isolationIn(text) };
  // The level may be in a variable, so only a later look at the session can lower it.
  const isolates = /isolation|^(reset|discard) all/i.test(text);
  return {
    kind: "set",
    local: text.startsWith("set local "),
    isolation: isolates ? (isolationIn(text) ?? Isolation.Snapshot) || Isolation.Snapshot : undefined,
    autocommit: text.includes("autocommit"),
  };
}

function ofStatement(tokens: readonly Token[]): Effect {
  const first = tokens.find((token) => token.text !== "(")?.text ?? "";
  if (tokens.some((token) => token.kind === "code")) return unknownEffect;
  if (["select", "with", "values", "table"].includes(first)) return ofQuery(tokens);
  if (writes.has(first)) return { kind: "write", alters: false };
  const text = tokens.map((token) => token.text).join(" ");
  if (/^(begin(?! not atomic)|start transaction)\b/.test(text)) {
    return { kind: "begin", isolation: isolationIn(text), snapshot: text.includes("consistent snapshot") };
  }
  if (/^(savepoint|release|rollback( work| transaction)? to) /.test(text)) return { kind: "savepoint" };
  if (/^(commit|rollback|abort|end( work| transaction)?( and|$)|prepare transaction )/.test(text)) {
    return { kind: "end", chain: text.includes("and chain") };
  }
  if (["set", "reset", "discard", "use"].includes(first)) return ofSetting(text);
  if (first === "show") return { kind: "show" };
  return { kind: "write", alters: true, temporary: /^create (or replace )?temporary /.test(text) };
}

/** The effect of each statement in `sql`. */
export function effectsOf(sql: string, syntax: Syntax): Effect[] {
  // A bulk insert is not worth reading.
  if (/^\s*(insert|update|delete)\s/i.test(sql) && !sql.includes(";")) return [{ kind: "write", alters: false }];
  if (sql.length > longestText) return [unknownEffect];
  const statements: Token[][] = [[]];
  for (const token of tokenize(sql, syntax)) {
    if (token.text === ";") statements.push([]);
    else statements.at(-1)?.push(token);
  }
  return statements.filter((tokens) => tokens.length > 0).map(ofStatement);
}
