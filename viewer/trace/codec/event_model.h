#pragma once

#include <cstdint>
#include <vector>

#include "trace/model/ids.h"

// Programs repeat themselves, but the numbers in their events do not. So the encoder and the decoder make the same
// predictions, and an event becomes a one-byte token that says which prediction was right. Tokens do repeat, which zstd
// exploits. A value that was not predicted goes to a column of its own, where it does not break the pattern of the
// tokens.
namespace heapscope::trace {

enum EventColumn {
  kTickEvents,  // these two, for each tick: differences from the tick before
  kTickTime,
  kTurn,        // for each stretch of one thread's events: twice its length, plus 1 if kTurnThread names the thread;
  kTurnThread,  // if not, the thread of the turn before the last is back
  kLaneLength,  // for each lane
  kTokens,      // lane after lane
  kNewStack,
  kOldStack,
  kSmallSize,  // bytes
  kLargeSize,
  kNamedType,
  kRecentDistance,  // bytes
  kFarDistance,
  kCountValue,
  kEndedProcess,
  kRecentHigh,  // four values to a byte
  kEventColumns
};

enum StackGuess : uint8_t { kLatestStack, kEarlierStack, kStackIsNew, kStackIsOld };
enum SizeGuess : uint8_t { kLatestSize, kEarlierSize, kSizeIsSmall, kSizeIsLarge };

// Each kind of token is the start of a range.
namespace token {

inline constexpr unsigned kNearDistances = 32;
inline constexpr unsigned kSmallSteps = 16;  // zigzag: 0, -1, 1, -2, ...
inline constexpr unsigned kCursors = 3;

// Plus the StackGuess, plus 4 times the SizeGuess; for an allocation, plus kOtherType if kNamedType has its type.
inline constexpr unsigned kAllocate = 0;
inline constexpr unsigned kOtherType = 16;
inline constexpr unsigned kCount = 32;  // its "size" is the change and the count; a block's token follows
inline constexpr unsigned kProcessEnd = 48;

// The rest stand for a block. On their own, they free it. First, those among the lane's own recent allocations:
inline constexpr unsigned kNear = 49;  // plus how many the lane has made since
inline constexpr unsigned kRecent =
    kNear + kNearDistances;                           // plus the high bits of that; kRecentDistance has the low byte
inline constexpr unsigned kRecentStep = kRecent + 4;  // plus the step from the lane's `recent_cursor`
inline constexpr unsigned kFar = kRecentStep + kSmallSteps;  // kFarDistance has its distance from the newest block
inline constexpr unsigned kFarJump = kFar + 1;               // plus the cursor; kFarDistance has the step from it
inline constexpr unsigned kFarStep = kFarJump + kCursors;    // plus kSmallSteps times the cursor, plus the step
// kRecent with the high bits in kRecentHigh, where they do not break the pattern. Only older traces have kRecent.
inline constexpr unsigned kScattered = kFarStep + kCursors * kSmallSteps;
inline constexpr unsigned kEnd = kScattered + 1;

}  // namespace token

// The last two different values.
template <typename Value>
struct LastTwo {
  Value latest = 0;
  Value earlier = 0;

  void see(Value value) {
    earlier = value == latest ? earlier : latest;
    latest = value;
  }
};

// What happened when a stack was last seen. Stacks whose ids differ by a multiple of the table's size share one.
struct Predictions {
  LastTwo<StackId> next_stack;
  LastTwo<uint64_t> size;
  TypeId type = 0;
};

// Each thread's tokens are kept together, so that the order in which threads took turns does not scramble them.
struct ThreadModel {
  static constexpr unsigned kRecentBlocks = 1024;
  static constexpr unsigned kTemporaries = 8;

  unsigned slot_at(unsigned distance) const { return (next_slot - 1 - distance) % kRecentBlocks; }
  void add_block(BlockNumber block) { recent[next_slot++ % kRecentBlocks] = block; }

  // Temporaries leave the cursor where it is, in the structure that is being taken apart.
  void see_recent(unsigned slot, unsigned distance) { recent_cursor = distance < kTemporaries ? recent_cursor : slot; }

  // The cursor that led to the block moves to the front. After a long jump the last one does, so the others stay
  // useful.
  void see_far(BlockNumber block, unsigned cursor, uint64_t step) {
    if (step > 256) cursor = token::kCursors - 1;
    // By index, so that the compiler joins no two loads: they would have to wait for the stores of the last call.
    far_cursors[2] = far_cursors[2 - (cursor > 1)];
    far_cursors[1] = far_cursors[1 - (cursor > 0)];
    far_cursors[0] = block;
  }

  StackId stack = 0;
  unsigned next_slot = 0;
  unsigned recent_cursor = 0;
  BlockNumber far_cursors[token::kCursors] = {};
  BlockNumber recent[kRecentBlocks] = {};
};

// Lasts from the first chunk of a trace to the last.
struct EventModel {
  static constexpr unsigned kLanes = 16;
  static constexpr unsigned kPredictedStacks = 1 << 15;

  Predictions& predictions_of(StackId stack) { return predictions[stack % kPredictedStacks]; }

  std::vector<Predictions> predictions = std::vector<Predictions>(kPredictedStacks);
  std::vector<ThreadModel> lanes = std::vector<ThreadModel>(kLanes);  // by thread, modulo their number
  LastTwo<ThreadId> thread;
  StackId newest_stack = 0;
};

}  // namespace heapscope::trace
