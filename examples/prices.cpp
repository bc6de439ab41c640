// Reads a price at each freshness level. It fits the shop that `freshet demo` leaves running.

#include <freshet/freshet.h>
#include <freshet/sql.h>

#include <iostream>

using namespace std::chrono_literals;
using freshet::Freshness;

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "Usage: prices DATABASE_URL REDIS_URL PRODUCT_ID\n";
    return 2;
  }
  const freshet::sql::Database database({.url = argv[1]});
  const freshet::Cache cache({.redis_url = argv[2], .position = database.position_source()});

  // The key must be spelled as the database prints the id: "price:007" would never be invalidated.
  const std::string id = std::to_string(std::stoi(argv[3]));
  const freshet::Loader loader = database.loader("select price from product where id = :id", {{"id", id}});
  const auto show = [&](std::string_view use, const Freshness& freshness) {
    const freshet::Value price = cache.get("price:" + id, loader, {.freshness = freshness, .ttl = 10min});
    std::cout << use << ": " << price.value_or("no such product") << '\n';
  };

  show("in a list, eventual", Freshness::eventual());
  show("on its page, within 1s", Freshness::within(1s));
  // An editor who has just saved carries this in a cookie, and sees the change on any server.
  const std::string cookie = database.position().text();
  show("to its editor, after their write", Freshness::after(freshet::Position::parse(cookie)));
  show("at the checkout, latest", Freshness::latest());

  const freshet::Counters counters = cache.counters();
  std::cout << counters.hits << " of 4 reads came from Redis\n";
} catch (const std::exception& error) {
  std::cerr << "prices: " << error.what() << '\n';
  return 1;
}
