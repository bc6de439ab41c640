#include "base/random.h"

#include <openssl/rand.h>

#include "base/error.h"

namespace freshet {

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) != 1)
    throw Error("the system has no random numbers");
  return number;
}

}  // namespace freshet
