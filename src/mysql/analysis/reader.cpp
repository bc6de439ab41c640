#include "mysql/analysis/reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/analysis/parser.h"
#include "mysql/analysis/resolver.h"
#include "mysql/analysis/scan.h"

namespace freshet::mysql::analysis {
namespace {

/// Of the very text that the server gets, with the name of each parameter in its token.
Tokens tokens_of(const db::SqlTemplate& sql, const Syntax& syntax) {
  std::vector<std::size_t> uses;
  const std::string text = sql.render([&uses](std::size_t index) {
    uses.push_back(index);
    return "?";
  });
  Tokens tokens = tokenize(text, syntax);
  if (static_cast<std::size_t>(std::ranges::count(tokens, Token::Kind::parameter, &Token::kind)) != uses.size())
    throw Unclear("has a parameter inside what the server takes for a name or a comment");
  auto use = uses.begin();
  for (Token& token : tokens) {
    if (token.kind == Token::Kind::parameter) token.text = sql.parameters()[*use++];
  }
  return tokens;
}

derive::Analysis resolve_exactly(const Tokens& tokens, const Surroundings& surroundings) {
  if (surroundings.syntax.oracle) throw Unclear("is in Oracle's dialect");
  Findings findings(surroundings);
  const Query query = Parser(tokens, surroundings.syntax).statement();
  derive::SelectPtr statement = Resolver(findings).statement(query);
  return std::move(findings).finish(std::move(statement));
}

derive::Analysis scan_widely(const Tokens& tokens, const Surroundings& surroundings) {
  Findings findings(surroundings);
  const Origin origin{surroundings.naming.default_schema};
  const bool has_settings = tokens.front().key == "set" && tokens[1].key == "statement";
  if (!has_settings && !is_listed(tokens.front().key, "select with ( values table call"))
    findings.refuse(origin, "is not a SELECT", "Make it one.");
  scan(tokens, surroundings.syntax, origin, findings);
  return std::move(findings).finish(derive::make_select({}));
}

derive::Analysis read_tokens(const Tokens& tokens, const Surroundings& surroundings) {
  try {
    return resolve_exactly(tokens, surroundings);
  } catch (const Unclear& unclear) {
    derive::Analysis analysis = scan_widely(tokens, surroundings);
    analysis.unread = fmt::format("the query {}, so Freshet follows none of its equalities", unclear.what());
    return analysis;
  }
}

}  // namespace

derive::Analysis read_statement(const db::SqlTemplate& sql, const Surroundings& surroundings) {
  const Syntax& syntax = surroundings.syntax;
  try {
    const Tokens tokens = tokens_of(sql, syntax);
    derive::Analysis analysis = read_tokens(tokens, surroundings);
    const bool concatenates = syntax.pipes_concatenate && std::ranges::count(tokens, "||", &Token::key) > 0;
    const bool quotes = syntax.ansi_quotes && sql.text().find('"') != std::string::npos;
    if (concatenates || quotes || syntax.oracle)
      analysis.objects["sql_mode"] = fmt::format("{} {} {}", concatenates, quotes, syntax.oracle);
    return analysis;
  } catch (const Unclear& unclear) {
    return {.selects = {derive::make_select({})},
            .unbounded = fmt::format("it {}. Write it more plainly.", unclear.what())};
  }
}

}  // namespace freshet::mysql::analysis
