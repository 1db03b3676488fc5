// Each macro plants a mistake that the typed layer must refuse to compile.
#include <lockstep/core.hpp>

struct Node {
  using Context = lockstep::Context<Node>;

  uint32_t count;
#if defined(PADDING)
  bool flag;
#elif defined(PADDING_BESIDE_FLOAT)
  double ratio;
#elif defined(NOT_TRIVIAL)
  Node(const Node& other);
#elif defined(INITIALISER)
  int32_t leader = -1;
#elif defined(NO_APPLY)
  using Record = uint8_t;
  using Disk = uint32_t;
#elif defined(UNLISTED_SETTINGS)
  using Settings = uint32_t;
#elif defined(MISTYPED_HANDLER)
  void on_reset(auto context);
#elif defined(PRIVATE_HANDLER)
 private:
  void on_reset(Context context, uint32_t peer);
#endif
};

extern const lockstep_core core = lockstep::nodes_core<Node>("mistake");
