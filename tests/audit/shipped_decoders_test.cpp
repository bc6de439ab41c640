#include <fmt/core.h>

#include "os/files.h"
#include "report.h"

namespace freshet::support {
namespace {

const std::string kFrameworkScripts = FRESHET_SOURCE_DIR "/tests/audit/frameworks/";

/// A framework caches the rows 1 and 2 of `product` in many forms, each of which is the end of a key:
///
///     row:ID:FORM    a row, as a dictionary or a model
///     rows:ID:FORM   a list of rows
///     name:ID:FORM, stock:ID:FORM, price:ID:FORM   one column
///     row:ID:trap-FORM   what runs code as it is loaded, or cannot be read
class ShippedDecoder : public testing::Test {
 protected:
  ShippedDecoder() {
    site_.sql(
        "create table product (id int primary key, name text, stock int, price numeric(8, 2), sold boolean, code uuid,"
        " made date, seen timestamptz, tags jsonb, note text, story text);"
        "insert into product select id, 'thé ' || id, -300 * id, 12.50, true, gen_random_uuid(), '2024-03-01',"
        R"( '2024-07-01 12:00:00.25+00', '{"a": [1, 2.5]}', null, repeat('long ', 400) from generate_series(1, 2) id)");
  }

  void expect_to_be_read(const Keys& fill, const std::string& settings, const std::string& prefix, int forms) {
    const os::Finished filled = os::run_program(
        {.arguments = fill,
         .environment = {{"REDIS_URL", site_.servers().redis_url}, {"DATABASE_URL", site_.servers().source_url}},
         .directory = site_.servers().directory()},
        kPatience);
    ASSERT_EQ(filled.status, 0) << filled.out << filled.err;
    std::string rules;
    for (const auto& [kind, columns] :
         {std::pair("row", "*"), {"rows", "*"}, {"name", "name"}, {"stock", "stock"}, {"price", "price"}}) {
      rules += rule(fmt::format("{}{}:{{id}}:{{*}}", prefix, kind), "'product'",
                    fmt::format("{}\naudit_load = 'select {} from product where id = :id'\n{}", settings, columns,
                                std::string_view(kind) == "rows" ? "format = 'json-array'" : ""));
    }
    site_.servers().configure(rules);
    site_.sql("update product set name = 'new', stock = 5, price = 12.51 where id = 2");

    Keys stale;
    int traps = 0;
    for (const std::string& key : site_.servers().keys()) {
      if (key.find(":trap-") != std::string::npos) {
        ++traps;
      } else if (key.find(":2:") != std::string::npos) {
        stale.push_back("stale " + key);
      }
    }
    const AuditReport report(site_.servers(), {"--grace", "0s"});
    EXPECT_THAT(report.findings, testing::UnorderedElementsAreArray(stale)) << report.json;
    EXPECT_THAT(report.counts(), testing::ElementsAre(2 * forms + traps, forms, forms, traps, 0))
        << site_.servers().freshet({"audit", "--grace", "0s", "--verbose"}).err;
    EXPECT_GT(traps, 0);
    EXPECT_FALSE(std::filesystem::exists(site_.servers().directory() / "sprung"));
  }

  Site site_;
};

// Debian's modules are for Debian's Python, whatever else is on PATH.
TEST_F(ShippedDecoder, ReadsDjangoRedis) {
  // The audit runs in a folder where anybody's modules may lie.
  os::write_file(site_.servers().directory() / "json.py", "open('sprung', 'w')");
  expect_to_be_read({"/usr/bin/python3", "-B", kFrameworkScripts + "fill_django.py"},
                    "audit_decoder = 'django'\naudit_interpreter = '/usr/bin/python3'", ":1:", 52);
}

TEST_F(ShippedDecoder, ReadsDjangosOwnBackend) {
  const char* python = std::getenv("FRESHET_DJANGO_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "Set FRESHET_DJANGO_PYTHON to a Python with Django 5 and redis-py.";
  expect_to_be_read({python, "-B", kFrameworkScripts + "fill_django.py"},
                    fmt::format("audit_decoder = 'django'\naudit_interpreter = '\"{}\"'", python), ":1:", 10);
}

TEST_F(ShippedDecoder, ReadsRails) {
  expect_to_be_read(
      {"ruby", kFrameworkScripts + "fill_rails.rb"},
      fmt::format("audit_decoder = 'rails'\naudit_interpreter = 'ruby -r \"{}trap.rb\"'", kFrameworkScripts),
      "shop:", 62);
}

TEST_F(ShippedDecoder, ReadsLaravel) {
  expect_to_be_read({"php", kFrameworkScripts + "fill_laravel.php"}, "audit_decoder = 'laravel'", "shop:", 9);
}

TEST(OwnDecoder, WorksAsTheManualShowsIt) {
  const std::string manual = os::read_file(FRESHET_SOURCE_DIR "/docs/audit.md");
  const std::size_t start = manual.find("```python\n") + std::string_view("```python\n").size();
  Site site;
  os::write_file(site.servers().directory() / "decode.py", manual.substr(start, manual.find("```", start) - start));
  for (const char* key : {"item:1", "item:2"}) site.redis({"SETEX", key, "600", "dGVh"});
  site.redis({"SETEX", "item:3", "600", "not base64"});
  const Keys flags{"--grace", "0s", "--decoder", "/usr/bin/python3 decode.py", "--stream"};
  const AuditReport report(site.servers(),
                           one_line_flags(site.servers(), "item:{id}", "select name from item where id = :id", flags));
  EXPECT_THAT(report.findings, testing::ElementsAre("stale item:2"));
  EXPECT_THAT(report.counts(), testing::ElementsAre(3, 1, 1, 1, 0));
}

}  // namespace
}  // namespace freshet::support
