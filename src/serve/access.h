// Who is asking, and whether they may.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "journal/journal.h"
#include "net/http.h"

namespace lockstep::serve {

enum class Right : uint8_t { any = 0, call = 1, work = 2, operate = 4 };

class Access {
 public:
  // Anyone may do anything, as `anyone`.
  explicit Access(Identity anyone = {}) : grants_{{{}, std::move(anyone), 0xff}} {}
  // No Error quotes the file.
  explicit Access(const std::filesystem::path& tokens);

  bool has_tokens() const { return !grants_.front().digest.empty(); }
  void allow_host(std::string_view name);

  // Both throw a Problem.
  void refuse_web_pages(const net::Request& request) const;
  const Identity& caller(const net::Request& request, Right right) const;

 private:
  struct Grant {
    std::string digest;  // Of the token.
    Identity identity;
    uint8_t rights = 0;
  };

  const Grant& grant_of(const net::Request& request) const;

  std::vector<Grant> grants_;
  std::vector<std::string> hosts_ = {"localhost", "127.0.0.1", "::1"};
};

}  // namespace lockstep::serve
