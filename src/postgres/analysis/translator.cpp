#include "postgres/analysis/translator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "db/sql_lexer.h"
#include "postgres/analysis/built_ins.h"
#include "postgres/analysis/terms.h"
#include "postgres/schema/types.h"

namespace freshet::postgres {
namespace {

template <class Visit>
void each_token(std::string_view sql, const Visit& visit) {
  while (!sql.empty()) {
    // The lexer is for templates, which have no such parameters.
    const bool is_numbered = sql.size() > 1 && sql[0] == '$' && std::isdigit(static_cast<unsigned char>(sql[1])) != 0;
    const db::SqlToken token = is_numbered ? db::SqlToken{db::SqlToken::Kind::blank, "$"} : db::first_sql_token(sql);
    // An array's slice can look like a parameter.
    if (token.kind != db::SqlToken::Kind::blank)
      visit(token.text.substr(token.kind == db::SqlToken::Kind::parameter ? 1 : 0));
    sql.remove_prefix(token.text.size());
  }
}

bool is_time(Oid type) {
  static const std::set<Oid> times{1082, 1083, 1114, 1184, 1266, 1115, 1182, 1185, 3908, 3910, 3912};
  return times.contains(type);
}

/// The server turns such a string into a constant as it reads the statement.
std::string string_of_the_present(std::string_view sql, const Node& tree) {
  std::map<std::int64_t, std::string_view> strings;
  each_token(sql, [&](std::string_view token) {
    if (token.size() > 1 && (token.ends_with('\'') || token.starts_with('$')) && names_the_present(token))
      strings[token.data() + token.size() - sql.data()] = token;
  });
  std::string found;
  tree.each_node([&](const Node& node) {
    if (!node.is("CONST") || !is_time(type_of(node).type)) return;
    const std::int64_t place = node["location"].number();
    const auto next = strings.upper_bound(place);
    // The string may have a prefix, as in E'today'.
    if (next != strings.end() && next->first - std::ssize(next->second) <= place + 2) found = next->second;
  });
  return found;
}

}  // namespace

std::string_view without_semicolon(std::string_view sql) {
  std::string_view::iterator end = sql.begin();
  each_token(sql, [&end](std::string_view token) {
    if (token != ";") end = token.end();
  });
  return {sql.begin(), end};
}

std::string search_path_of(std::span<const std::string> schemas) {
  std::vector<std::string> names;
  std::ranges::transform(schemas, std::back_inserter(names), identifier);
  return names.empty() ? "\"\"" : join(names, ", ");
}

ObjectKeys names_in(std::string_view sql) {
  ObjectKeys keys;
  each_token(sql, [&keys](std::string_view token) {
    if (token.starts_with('"')) {
      keys.insert({.name = db::without_quotes(token)});
    } else if (db::continues_sql_word(token.front()) && std::ranges::all_of(token, db::continues_sql_word) &&
               std::isdigit(static_cast<unsigned char>(token.front())) == 0) {
      keys.insert({.name = lower_case(token)});
    }
  });
  return keys;
}

Translator::Level::Level(Translator& translator) : depth_(translator.depth_) {
  if (depth_ == derive::kDeepestQuery) throw FormatError(fmt::format("it has over {} levels", derive::kDeepestQuery));
  if (++translator.nodes_ > derive::kMostQueryNodes)
    throw FormatError(fmt::format("it has over {} parts", derive::kMostQueryNodes));
  ++depth_;
}

derive::Analysis Translator::analyse(const db::SqlTemplate& sql) && {
  std::vector<ExprPtr> parameters;
  parameters.reserve(sql.parameters().size());
  for (const std::string& name : sql.parameters())
    parameters.push_back(derive::make_expr({.kind = derive::Expr::Kind::parameter, .name = name}));
  if (!options_.path.empty()) search_path_ = search_path_of(options_.path);
  try {
    const Node& query =
        read_query({sql.render([](std::size_t index) { return fmt::format("${}", index + 1); }), {}, search_path_});
    query.each_node([&](const Node& node) {
      if (!node.is("PARAM") || node["paramkind"].number() != 0) return;
      analysis_.parameter_shapes[sql.parameters().at(node["paramid"].index() - 1)] =
          compared_as(dictionary_, {type_of(node).type}).shape;
    });
    Scope top{.arguments = parameters, .any_role = options_.any_role};
    derive::SelectPtr statement = derive::make_select(select(query, top));
    analysis_.selects.insert(analysis_.selects.begin(), std::move(statement));
  } catch (const FormatError& error) {
    analysis_.selects = {derive::make_select({})};
    note_unbounded(fmt::format("{}. Write it as one simpler SELECT.", error.what()));
  }
  if (reads_text_as_time_ && !text_of_the_present_.empty()) note_clock("'" + text_of_the_present_ + "'");
  analysis_.outline = digest(analysis_.outline);
  return std::move(analysis_);
}

const Node& Translator::keep(Node tree) {
  dictionary_.use_all_in(tree);
  tree.each_node([this](const Node& node) {
    if (!node.is("RANGETBLENTRY") || node.find("relid") == nullptr || node["relid"].oid() == 0) return;
    const RelationInfo& relation = dictionary_.relation(node["relid"].oid());
    if (relation.kind == 'v') note_object("view", relation.schema, relation.name, relation.version);
    note_shadows(relation.schema, relation.name);
    analysis_.transients.insert(fmt::format("policy {}.{}", relation.schema, relation.name));
  });
  return trees_.emplace_back(std::move(tree));
}

const Node& Translator::read_query(const TreeRequest& request) {
  dictionary_.use(names_in(request.sql + "\n" + request.search_path.value_or("")));
  const Node& tree = keep(read_tree_(request));
  if (tree.items.size() != 1 || tree.at(0)["commandType"].number() != 1) throw FormatError("it is not a SELECT");
  if (std::string text = string_of_the_present(request.sql, tree); !text.empty()) note_clock(std::move(text));
  return tree.at(0);
}

void Translator::note_object(std::string_view kind, const std::string& schema, const std::string& name,
                             const std::string& version) {
  // Functions can have the same name.
  std::string& versions = analysis_.objects[fmt::format("{} {}.{}", kind, schema, name)];
  if (versions.find(fmt::format("({})", version)) == std::string::npos) versions += fmt::format("({})", version);
}

void Translator::note_shadows(const std::string& schema, const std::string& name) {
  const std::span<const std::string> path = options_.path.empty() ? dictionary_.objects().path : options_.path;
  const auto own = std::ranges::find(path, schema);
  for (auto earlier = path.begin(); own != path.end() && earlier != own; ++earlier) {
    analysis_.transients.insert(fmt::format("object {}.{}", *earlier, name));
    analysis_.may_be_hidden = true;
  }
}

void Translator::note_outline(const Node& node) {
  analysis_.outline += node.text;
  for (const Node& field : node.items) {
    const std::string_view name = field.field;
    if (name == "opno" || name == "funcid" || name == "inputcollid" || name == "collOid") {
      analysis_.outline += " " + field.text;
    } else if (holds_a_type(name) && !is_built_in(field.oid())) {
      analysis_.outline += fmt::format(" {} {}", field.text, type_version(dictionary_.types(field.oid()), field.oid()));
    }
  }
}

/// A view or a function can pass 'now' on as text, to be cast each time that it runs.
void Translator::note_runtime_clock(const Node& node) {
  if (node.is("COERCEVIAIO") && is_time(type_of(node).type)) reads_text_as_time_ = true;
  if (!node.is("CONST")) return;
  if (const std::optional<std::string> text = plain_text_of(node); text && is_the_present(*text))
    text_of_the_present_ = *text;
}

void Translator::note_unbounded(std::string why) {
  if (analysis_.unbounded.empty()) analysis_.unbounded = std::move(why);
}

void Translator::note_clock(std::string what) {
  if (analysis_.clock.empty()) analysis_.clock = std::move(what);
}

}  // namespace freshet::postgres
