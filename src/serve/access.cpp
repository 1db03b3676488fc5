#include "serve/access.h"

#include <fmt/core.h>
#include <nettle/memops.h>

#include <algorithm>

#include "project/cache.h"
#include "serve/wire.h"

namespace lockstep::serve {
namespace {

constexpr size_t least_token_size = 16;
constexpr std::pair<std::string_view, Right> right_names[] = {
    {"call", Right::call}, {"work", Right::work}, {"operate", Right::operate}};

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = std::tolower(static_cast<uint8_t>(letter));
  return lower;
}

// "[::1]:7400" is "::1".
std::string_view name_in(std::string_view host) {
  const size_t colon = host.rfind(':');
  if (colon != std::string_view::npos &&
      host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos) {
    host = host.substr(0, colon);
  }
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

uint8_t rights_in(const JsonNode* list) {
  if (list == nullptr) return static_cast<uint8_t>(Right::call);
  const char* const mistake = R"(`may` must be a list of "call", "work" and "operate")";
  if (list->kind != JsonNode::Kind::array) throw Error(mistake);
  uint8_t rights = 0;
  for (const JsonNode& item : list->items) {
    const auto* const found =
        std::ranges::find(right_names, item.text, &std::pair<std::string_view, Right>::first);
    if (found == std::end(right_names)) throw Error(mistake);
    rights |= static_cast<uint8_t>(found->second);
  }
  return rights;
}

Form form_of(const JsonNode& entry) {
  try {
    return Form(json_of(entry), {"token", "id", "role", "may"});
  } catch (const Problem&) {
    // An unknown field may be a token that was put in the wrong place.
    throw Error("it must be an object with `token`, `id`, `role` and `may`, each at most once");
  }
}

}  // namespace

Access::Access(const std::filesystem::path& tokens) {
  const std::string text = read_file(tokens);
  try {
    const JsonNode root = read_json(text);
    if (root.kind != JsonNode::Kind::array || root.items.empty()) {
      throw Error(R"(it must be a list, as in [{"token": "...", "id": "ana", "role": "clerk"}])");
    }
    for (const JsonNode& entry : root.items) {
      const Form form = form_of(entry);
      const std::string token = form.text("token");
      if (token.size() < least_token_size ||
          std::ranges::any_of(token, [](uint8_t byte) { return byte <= ' ' || byte > '~'; })) {
        throw Error(fmt::format("a token needs {} or more ASCII characters, and no space",
                                least_token_size));
      }
      Grant grant{
          sha256(token), {form.text("id"), form.text("role", "")}, rights_in(form.find("may"))};
      if (std::ranges::count(grants_, grant.digest, &Grant::digest) != 0) {
        throw Error("its token is that of an earlier entry");
      }
      grants_.push_back(std::move(grant));
    }
  } catch (const Error& error) {
    throw Error(fmt::format("the token file `{}`, at entry {}: {}", tokens.string(),
                            grants_.size() + 1, error.what()));
  }
}

void Access::allow_host(std::string_view name) { hosts_.push_back(lowered(name_in(name))); }

// A page can send a form to any address, and under a name of its own it can read the answer too.
void Access::refuse_web_pages(const net::Request& request) const {
  const auto host = header_of(request, "host");
  if (host) {
    const std::string name = lowered(name_in(*host));
    if (name != request.local_address && std::ranges::count(hosts_, name) == 0) {
      throw Problem(403, "foreign_host",
                    fmt::format("`{}` is not a name of this server; see --allow-host", name));
    }
  }
  const auto origin = header_of(request, "origin");
  const auto site = header_of(request, "sec-fetch-site");
  if ((origin && *origin != fmt::format("http://{}", host.value_or("?"))) ||
      (site && *site != "none" && *site != "same-origin")) {
    throw Problem(403, "foreign_origin", "a web page may not call this server");
  }
}

// Digests have one length, and every one is compared in full.
const Access::Grant& Access::grant_of(const net::Request& request) const {
  if (!has_tokens()) return grants_.front();
  constexpr std::string_view scheme = "bearer ";
  const std::string_view given = header_of(request, "authorization").value_or("");
  const Grant* found = nullptr;
  if (lowered(given.substr(0, scheme.size())) == scheme) {
    const std::string digest = sha256(given.substr(scheme.size()));
    for (const Grant& grant : grants_) {
      if (memeql_sec(digest.data(), grant.digest.data(), digest.size()) != 0) found = &grant;
    }
  }
  if (found != nullptr) return *found;
  throw Problem(401, "unauthorized", "this needs `Authorization: Bearer` and a known token",
                "WWW-Authenticate: Bearer\r\n");
}

const Identity& Access::caller(const net::Request& request, Right right) const {
  const Grant& grant = grant_of(request);
  for (const auto& [name, each] : right_names) {
    if (each != right || (grant.rights & static_cast<uint8_t>(right)) != 0) continue;
    throw Problem(403, "forbidden", fmt::format("this token may not `{}`", name));
  }
  return grant.identity;
}

}  // namespace lockstep::serve
