#include "postgres/analysis/built_ins.h"

#include <re2/re2.h>

#include <string>

namespace freshet::postgres {

Input hidden_input(const FunctionInfo& function) {
  static const re2::RE2 harmless(
      "pg_sleep.*|pg_advisory_.*|pg_typeof|pg_column_size|pg_collation_for|pg_input_is_valid|current_database|"
      "getdatabaseencoding");
  static const re2::RE2 clock("now|.*_timestamp|timeofday|random.*|gen_random_uuid|uuidv[0-9]|array_s(huffle|ample)");
  // The other stable ones depend only on settings such as the time zone.
  static const re2::RE2 reads_state(
      "_?pg_.*|has_.*|txid_.*|current_.*|(session|system)_user|getpgusername|inet_(client|server)_.*|version|"
      ".*_description|to_reg.*|regclass|reg[a-z]*(in|out)|format_type|oidvectortypes|.*_to_xml.*|"
      "row_security_active|mxid_age|acl.*|ts_(debug|parse|token_type)");
  const std::string& name = function.name;
  if (function.volatility == 'i' || re2::RE2::FullMatch(name, harmless)) return Input::nothing;
  if (re2::RE2::FullMatch(name, reads_state)) return Input::unknown;
  // Comparisons and casts between kinds of time have such names too, but have arguments.
  const bool is_clock = re2::RE2::FullMatch(name, clock) && (function.types.empty() || function.volatility == 'v');
  if (is_clock || (name == "age" && function.types.size() == 1)) return Input::clock;
  return function.volatility == 's' ? Input::nothing : Input::unknown;
}

bool is_plain_expression(std::string_view type) {
  static const std::set<std::string_view> types{"AGGREF",
                                                "ARRAYCOERCEEXPR",
                                                "ARRAYEXPR",
                                                "BOOLEANTEST",
                                                "BOOLEXPR",
                                                "CASEEXPR",
                                                "CASETESTEXPR",
                                                "CASEWHEN",
                                                "CASE",
                                                "WHEN",
                                                "ARRAY",
                                                "COALESCE",
                                                "MINMAX",
                                                "ROW",
                                                "ROWCOMPARE",
                                                "COLLATE",
                                                "COALESCEEXPR",
                                                "COERCETODOMAIN",
                                                "COERCEVIAIO",
                                                "COLLATEEXPR",
                                                "CONST",
                                                "CONVERTROWTYPEEXPR",
                                                "DISTINCTEXPR",
                                                "FIELDSELECT",
                                                "FUNCEXPR",
                                                "GROUPINGFUNC",
                                                "JSONBEHAVIOR",
                                                "JSONCONSTRUCTOREXPR",
                                                "JSONEXPR",
                                                "JSONFORMAT",
                                                "JSONISPREDICATE",
                                                "JSONRETURNING",
                                                "JSONTABLEPATH",
                                                "JSONTABLEPATHSCAN",
                                                "JSONTABLESIBLINGJOIN",
                                                "JSONVALUEEXPR",
                                                "MINMAXEXPR",
                                                "NAMEDARGEXPR",
                                                "NULLIFEXPR",
                                                "NULLTEST",
                                                "OPEXPR",
                                                "RANGETBLFUNCTION",
                                                "RELABELTYPE",
                                                "ROWCOMPAREEXPR",
                                                "ROWEXPR",
                                                "SCALARARRAYOPEXPR",
                                                "SORTGROUPCLAUSE",
                                                "SUBSCRIPTINGREF",
                                                "TABLEFUNC",
                                                "TABLESAMPLECLAUSE",
                                                "TARGETENTRY",
                                                "WINDOWFUNC",
                                                "XMLEXPR"};
  return types.contains(type);
}

bool is_the_present(std::string_view text) {
  static const re2::RE2 time(R"((?i)\s*(now|today|tomorrow|yesterday)[\s0-9:.+-]*)", re2::RE2::Latin1);
  return re2::RE2::FullMatch({text.data(), text.size()}, time);
}

bool names_the_present(std::string_view text) {
  static const re2::RE2 word(R"((?i)\b(now|today|tomorrow|yesterday)\b)", re2::RE2::Latin1);
  return re2::RE2::PartialMatch({text.data(), text.size()}, word);
}

}  // namespace freshet::postgres
