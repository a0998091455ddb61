// The storages that matter, which are those of parameters, buffers and saved tensors, and the rows of their writes.
//
// Tensors are told apart by storage and span, since `.data` shares a tensor's memory but not its version counter.
// PyTorch bumps a version only after the kernel has returned, so a row stays open until the tensor's next write, or
// until the rows are handed to the trace. Only then is it known whether the write bumped.
#pragma once

#include "places.h"
#include "values.h"

#include <c10/util/SmallVector.h>

namespace gradwatch {

struct Save;

// One op's write, or that of a whole optimizer step or broadcast.
struct Write {
    int cause = 0;
    int silent_cause = 0; // if it moves no version
    Place place = 0;
    uint64_t batch = 0;          // writes of one batch to one tensor count as one
    std::optional<bool> changes; // what may be assumed where the values are not compared
    bool fills_own_save = false; // the op saved the tensor in order to write it, as batch norm and RReLU do
    int64_t seq = 0;             // of its row
};

inline uint64_t new_batch() {
    static std::atomic<uint64_t> count{0};
    return ++count;
}

inline uint32_t version_in(const c10::VariableVersion &counter) {
    return counter.enabled() ? counter.current_version() : 0;
}

inline const c10::VariableVersion &counter_of(const Tensor &tensor) {
    return tensor.unsafeGetTensorImpl()->version_counter();
}

// What the trace calls a tensor: a parameter, a buffer, or all of any other storage.
struct Tracked {
    int64_t id = 0;
    Span span;
    c10::VariableVersion counter{c10::VariableVersion::DISABLED};
    bool is_parameter = false;
    int64_t latest_row = -1;

    int64_t number() {
        static int64_t count = 0;
        return id != 0 ? id : id = ++count;
    }
};

struct Memory : Pooled<Memory> {
    explicit Memory(const c10::Storage &storage)
        : pin(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(storage.unsafeGetStorageImpl())) {
    }

    c10::weak_intrusive_ptr<c10::StorageImpl> pin; // keeps the address from being reused, but not the data alive
    Save *saves = nullptr;                         // a list of those that a write must still be told to
    int holders = 0;                               // saves that point here, in the list or not
    int read_saves = 0;                            // those in the list that are not `is_unread`
    c10::SmallVector<Tracked, 1> names;            // several parameters may share one flat storage
    Tracked whole;

    Tracked &tracked_at(const Span &span) {
        for (Tracked &name : names) {
            if (name.span.overlaps(span)) {
                return name;
            }
        }
        return whole;
    }
};

class Memories {
  public:
    Memory *find(const c10::StorageImpl *storage) {
        const auto found = table_.find(storage);
        return found == table_.end() ? nullptr : found->second;
    }
    Memory &of(const Tensor &plain) {
        Memory *memory = find(storage_of(plain));
        return memory != nullptr ? *memory : *(table_[storage_of(plain)] = new Memory(plain.storage()));
    }
    void release(Memory &memory) {
        if (--memory.holders == 0 && memory.names.empty()) {
            forget(memory);
        }
    }
    // Returns the tensor's id, which stays the same if it is named again.
    int64_t name(const Tensor &tensor, const Tensor &plain, bool is_parameter) {
        Memory &memory = of(plain);
        const Span span = span_of(plain);
        auto named = std::find_if(memory.names.begin(), memory.names.end(),
                                  [&](const Tracked &other) { return other.span == span; });
        if (named == memory.names.end()) {
            named = memory.names.insert(named, std::exchange(memory.whole, Tracked()));
        }
        named->span = span;
        named->counter = counter_of(tensor);
        named->is_parameter |= is_parameter;
        return named->number();
    }
    // Forgets the names of freed storages, or all names, and returns their ids.
    std::vector<int64_t> sweep(bool all) {
        std::vector<int64_t> ids;
        std::vector<Memory *> unused;
        for (const auto &[storage, memory] : table_) {
            if (all || memory->pin.expired()) {
                for (const Tracked &name : memory->names) {
                    ids.push_back(name.id);
                }
                memory->names.clear();
            }
            if (memory->holders == 0 && memory->names.empty()) {
                unused.push_back(memory);
            }
        }
        for (Memory *memory : unused) {
            forget(*memory);
        }
        return ids;
    }

  private:
    void forget(Memory &memory) {
        table_.erase(memory.pin._unsafe_get_target());
        delete &memory;
    }

    ska::flat_hash_map<const c10::StorageImpl *, Memory *> table_;
};
inline Memories &memories = immortal<Memories>();

// The writes that the trace has yet to be given.
class Rows {
  public:
    // The functions of shim/shim.h, which is a library of its own.
    struct Trace {
        void *session = nullptr;
        const std::atomic<int64_t> *position = nullptr;
        void (*write)(void *session, int64_t tensor, uint32_t label, uint32_t site, int cause, int64_t version,
                      bool bumped) = nullptr;
        int64_t (*event)(void *session, int kind, uint32_t site, uint32_t label, int64_t size) = nullptr;
    };

    void connect(const Trace &trace) {
        trace_ = trace;
        handed_over_ += static_cast<int64_t>(std::exchange(rows_, {}).size());
        sites_.clear();
        labels_.clear();
    }
    void forget_label(int64_t id) {
        labels_.erase(id);
    }
    bool is_full() const {
        return rows_.size() >= 4096;
    }
    // The `seq` that the latest row will have. Rows are handed over before anything else is recorded.
    int64_t position() const {
        return (trace_.session != nullptr ? trace_.position->load() : 0) + static_cast<int64_t>(rows_.size());
    }

    // Returns the row's `seq`. `shape` is for a tensor without a name.
    int64_t add(Tracked &tracked, const Write &write, c10::IntArrayRef shape) {
        const int64_t latest = tracked.latest_row - handed_over_;
        if (latest >= 0 && rows_[latest].batch == write.batch) {
            return position() - (static_cast<int64_t>(rows_.size()) - 1 - latest);
        }
        const uint32_t version = version_in(tracked.counter);
        if (latest >= 0) {
            rows_[latest].after = version;
        }
        tracked.latest_row = handed_over_ + static_cast<int64_t>(rows_.size());
        rows_.push_back({tracked.number(), write.batch, write.cause, write.silent_cause, write.place, version,
                         std::nullopt, tracked.counter, shape.vec()});
        __builtin_prefetch(rows_.data() + std::min(rows_.size() + 1, rows_.capacity()), 1);
        return position();
    }

    // Needs the GIL, and not the lock. Without `to_trace` the rows are dropped.
    GW_HOT void hand_over(bool to_trace) {
        std::vector<Row> rows = std::exchange(spare_, {});
        {
            Lock lock;
            rows.swap(rows_);
            handed_over_ += static_cast<int64_t>(rows.size());
        }
        for (size_t i = 0; to_trace && i < rows.size(); i++) {
            const Row &row = rows[i];
            const uint32_t after = row.after.value_or(version_in(row.counter));
            const bool bumped = after != row.before;
            trace_.write(trace_.session, row.id, label_of(row), site_of(row.place),
                         bumped ? row.cause : row.silent_cause, after, bumped);
        }
        rows.clear();
        spare_ = std::move(rows);
    }
    // The same goes for this. Returns the event's `seq`.
    int64_t record_event(int kind, uint32_t site, uint32_t label, int64_t size) {
        hand_over(true);
        return trace_.event(trace_.session, kind, site, label, size);
    }

  private:
    struct Row {
        int64_t id;
        uint64_t batch;
        int cause, silent_cause;
        Place place;
        uint32_t before;
        std::optional<uint32_t> after;
        c10::VariableVersion counter;
        std::vector<int64_t> shape;
    };

    uint32_t site_of(Place place) {
        const auto known = sites_.find(place);
        return known != sites_.end() ? known->second : ask_for_site(place);
    }
    uint32_t label_of(const Row &row) {
        const auto known = labels_.find(row.id);
        return known != labels_.end() ? known->second : ask_for_label(row);
    }
    C10_NOINLINE uint32_t ask_for_site(Place place) {
        return sites_[place] = python.attr("site_id")(place).cast<uint32_t>();
    }
    C10_NOINLINE uint32_t ask_for_label(const Row &row) {
        const auto [label, is_named] = python.attr("label_id")(row.id, row.shape).cast<std::pair<uint32_t, bool>>();
        return is_named ? labels_[row.id] = label : label;
    }

    Trace trace_;
    std::vector<Row> rows_;
    int64_t handed_over_ = 0;
    std::vector<Row> spare_; // the GIL guards these three
    ska::flat_hash_map<Place, uint32_t> sites_;
    ska::flat_hash_map<int64_t, uint32_t> labels_;
};
inline Rows &rows = immortal<Rows>();

} // namespace gradwatch
