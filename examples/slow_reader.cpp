// The race that deleting keys cannot close: a price changes while a reader is between its query and its SET.
// It needs only Redis, and uses the keys "example:classic" and "example:freshet".

#include <freshet/freshet.h>
#include <freshet/strategies.h>

#include <iostream>

using namespace std::chrono_literals;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "Usage: slow_reader REDIS_URL\n";
    return 2;
  }
  const freshet::strategies::ClassicCache classic({.redis_url = argv[1], .ttl = 1min});
  const freshet::Cache cache({.redis_url = argv[1]});
  cache.invalidate({"example:classic", "example:freshet"});

  std::string price;  // Stands for the database.
  const freshet::Loader query = [&](const freshet::Miss&) { return price; };
  const auto raise_price = [&] { return price = "4.95"; };

  price = "4.50";
  classic.get("example:classic", [&](const freshet::Miss& miss) {
    freshet::Value old = query(miss);
    classic.write(miss.key, raise_price);
    return old;
  });
  std::cout << "delete-after: the price is " << price << ", and readers get "
            << classic.get("example:classic", query).value() << '\n';

  price = "4.50";
  cache.get("example:freshet", [&](const freshet::Miss& miss) {
    freshet::Value old = query(miss);
    cache.write({miss.key}, raise_price);
    return old;
  });
  std::cout << "freshet: the price is " << price << ", and readers get " << cache.get("example:freshet", query).value()
            << '\n';
} catch (const std::exception& error) {
  std::cerr << "slow_reader: " << error.what() << '\n';
  return 1;
}
