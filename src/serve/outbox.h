// What workers ask for, and what falls due with nobody asking.
#pragma once

#include <list>
#include <set>
#include <span>

#include "serve/office.h"
#include "serve/wire.h"

namespace lockstep::serve {

class Outbox {
 public:
  explicit Outbox(Office& office);

  // `path` follows /_/commands/. Throws a Problem.
  void on_request(std::span<const std::string> path, std::string_view body, const Identity& worker,
                  std::shared_ptr<net::Client> client);

  // Adds to the batch all that is due.
  void sweep();

  void on_stop();

  struct Pull {
    std::shared_ptr<net::Client> client;
    Identity worker;
    std::set<std::string_view> names;
    uint32_t most = 0;
    int64_t lease_ms = 0;
    int64_t end_ms = 0;
  };

 private:
  std::set<std::string_view> names_in(const JsonNode* list) const;
  std::vector<Journal::Due> due_for(const Pull& pull, int64_t time_ms,
                                    std::set<std::string_view>& drained);
  void serve_pulls(int64_t time_ms);
  void fire_deadlines(int64_t time_ms);

  Office& office_;
  // From what a worker may say to a stored name, or that of an outside call.
  std::multimap<std::string, std::string> names_;
  std::list<Pull> pulls_;  // Oldest first.
  int64_t tidied_ms_ = 0;
};

}  // namespace lockstep::serve
