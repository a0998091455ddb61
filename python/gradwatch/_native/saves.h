// A tensor that backward will need, and the writes that hit it meanwhile.
//
// Each save is in the list of its storage. Just before a write, every save in that list notes it as a *hit*, and
// copies its value if the write overlaps it. The writer keeps its memory, so no alias of the job's comes loose.
//
//     y = x.exp()          a save of y, at version 0
//     y.data[0] = 1        y is copied; a hit stays open
//     y += 1               the first hit closes: the version is still 0, so it was silent. A second one opens
//     y.sum().backward()   the second closes as the one that bumped
//
// The copy shows whether the value changed, lets the harm be measured, and under `protect` is what backward gets.
// All of this needs the lock.
#pragma once

#include "memory.h"

#include <deque>
#include <memory>
#include <unordered_map>

namespace gradwatch {

// The value that some saves had before a write.
struct Copy {
    // Copies that only serve an explanation are bounded in size and age, since a job may keep its graphs for ever.
    static constexpr int64_t most_bytes = 256 << 20;
    static constexpr int64_t most_steps = 3;
    static inline std::atomic<int64_t> total_bytes{0};

    explicit Copy(Tensor copied) : value(std::move(copied)), bytes(span_of(value).size()) {
        total_bytes += bytes;
    }
    ~Copy() {
        total_bytes -= bytes;
    }
    Copy(const Copy &) = delete;

    Tensor value;
    int64_t bytes;
    int64_t step = switches.step;
};
inline auto &copies_by_age = immortal<std::deque<std::weak_ptr<Copy>>>();

inline void drop_old_copies() {
    for (; !copies_by_age.empty(); copies_by_age.pop_front()) {
        if (const auto copy = copies_by_age.front().lock()) {
            if (switches.step - copy->step < Copy::most_steps) {
                return;
            }
            copy->value.reset();
            Copy::total_bytes -= std::exchange(copy->bytes, 0);
        }
    }
}

// The copies of one write. A recurrent model saves one weight many times.
using SharedCopies = std::vector<std::pair<Layout, std::shared_ptr<Copy>>>;

struct Hit {
    Write write; // cause 0: the version moved, and no writer was seen
    bool overlaps = true;
    bool is_inside = false; // the checkpoint that made the save also made the write
    bool bumped = false;
    uint32_t ops = 1;
    Answer had_changed; // the value, by the time that a write of another cause came
};

// Few saves are ever hit or audited, and the others should stay small.
struct History {
    std::vector<Hit> hits; // the first of each kind
    std::optional<Hit> open;
    size_t latest = 0;
    int overlapping_writes = 0;
    std::shared_ptr<Copy> copy;
    bool is_protected = false; // backward is to get the copy
    bool has_unseen_bump = false;
    Checksum checksum;
    Place exposed_at = 0; // where the job took the address of its memory
    Answer changed;       // as of the latest comparison
    uint32_t version_when_needed = 0;
    std::vector<int64_t> shape; // as PyTorch's error would give it
    bool is_trainable = false;
    bool is_stale = false;
};

// Which node was being built. Each thread numbers its nodes apart.
struct Birth {
    uint64_t thread = 0, number = 0;
};

inline int64_t stale_saves = 0;
inline auto &newest_stale_save = immortal<std::unordered_map<uint64_t, uint64_t>>(); // its number, by thread

// The checkpoint whose first forward this thread is in, as a number that is never reused.
inline thread_local uint64_t current_checkpoint = 0;

struct Save : std::enable_shared_from_this<Save> {
    enum class Kind {
        held,       // we hold the tensor for PyTorch, and check its version
        hooked,     // the job's own hooks hold it, or something made from it
        recomputed, // a checkpoint read it, and will read it again
    };

    Kind kind = Kind::held;
    Tensor tensor;                  // if held
    Tensor local;                   // if that is a subclass
    std::unique_ptr<Layout> layout; // made only when it is needed
    uint32_t version = 0, seen_version = 0;
    Place place = 0;
    Birth birth;
    int64_t seq = 0;
    uint64_t checkpoint = 0;
    bool is_unread = false;   // the statistics of a batch norm in train mode
    bool is_released = false; // the job freed its memory, and answers for filling it again
    bool is_read_in_part = false;
    std::optional<Span> source; // of a released save: the shard, in `memory`, from which it will be filled
    std::unique_ptr<History> history;

    Memory *memory = nullptr;
    Save *next = nullptr, **link = nullptr;

    ~Save() {
        if (memory != nullptr || history) {
            Lock lock;
            let_go();
            leave_memory();
        }
    }

    void join(Memory &joined) {
        joined.holders++;
        leave_memory();
        memory = &joined;
        next = std::exchange(joined.saves, this);
        link = &joined.saves;
        joined.read_saves += !is_unread;
        if (next != nullptr) {
            next->link = &next;
        }
    }
    void stop_listening() {
        if (link != nullptr) {
            *link = next;
            if (next != nullptr) {
                next->link = link;
            }
            link = nullptr;
            memory->read_saves -= !is_unread;
        }
    }
    // For a save in a list.
    void set_unread(bool unread) {
        memory->read_saves += std::exchange(is_unread, unread) - unread;
    }
    // Backward has no more use for it. What is known of it stays, for whoever has yet to report it.
    C10_NOINLINE void let_go() {
        stop_listening();
        if (history) {
            stale_saves -= std::exchange(history->is_stale, false);
            history->copy.reset();
        }
    }

    // The same, for the many saves of which there is nothing to tell.
    void vanish() {
        leave_memory();
    }

    History &story() {
        if (!history) {
            history = std::make_unique<History>();
            if (!layout && memory != nullptr && is_plain(held_part())) {
                layout = std::make_unique<Layout>(held_part());
            }
        }
        return *history;
    }
    const Tensor &held_part() const {
        return local.defined() ? local : tensor;
    }
    Span span() const {
        return source ? *source : layout ? layout->span() : is_plain(held_part()) ? span_of(held_part()) : Span();
    }
    // The plain tensor as it is now. Undefined if its memory is gone.
    Tensor present() const {
        if (kind == Kind::held) {
            return has_data(held_part()) ? held_part() : Tensor();
        }
        return memory != nullptr && !is_released ? layout->in(c10::Storage(memory->pin.lock())) : Tensor();
    }
    Tensor old_value() const {
        return history && history->copy ? history->copy->value : Tensor();
    }
    uint32_t current_version() const {
        return tensor.defined() ? version_in(counter_of(tensor)) : seen_version;
    }
    bool was_hit() const {
        return history && !history->hits.empty();
    }

    // Call before the write.
    C10_NOINLINE void meet(const Write &write, bool overlaps, SharedCopies &shared) {
        History &past = story();
        if (past.open && past.open->write.batch == write.batch) {
            past.open->overlaps |= overlaps;
            past.open->ops++;
        } else {
            close_hit();
            if (was_hit() && past.hits[past.latest].write.cause != write.cause) {
                past.hits[past.latest].had_changed = differs(old_value(), present());
            }
            past.open = Hit{write, overlaps, checkpoint != 0 && checkpoint == current_checkpoint};
            mark_stale();
        }
        if (overlaps) {
            preserve(shared);
            // A graph that is kept for ever would otherwise make each step slower than the last.
            if (++past.overlapping_writes >= 64) {
                stop_listening();
            }
        }
    }

    // Takes a copy if none was taken and the value is still the saved one.
    void preserve(SharedCopies &shared) {
        History &past = story();
        if (past.overlapping_writes == 0 && !past.has_unseen_bump && !is_unread && !is_released) {
            keep_copy(shared, switches.protects);
            past.is_protected = switches.protects && old_value().defined();
        }
    }

    void keep_copy(SharedCopies &shared, bool at_any_cost) {
        History &past = story();
        const Tensor value = old_value().defined() ? Tensor() : present();
        if (!value.defined()) {
            return;
        }
        for (const auto &[copied, copy] : shared) {
            if (copied == *layout) {
                past.copy = copy;
                return;
            }
        }
        const bool can_be_compared = value.is_cpu() || switches.is_audited;
        if (at_any_cost || (can_be_compared && Copy::total_bytes + span().size() <= Copy::most_bytes)) {
            past.copy = std::make_shared<Copy>(copy_of(value));
            shared.emplace_back(*layout, past.copy);
            if (!switches.protects) {
                copies_by_age.push_back(past.copy);
            }
        } else if (switches.is_audited && !past.checksum.exists()) {
            past.checksum = Checksum::of(value);
        }
    }

    // Lays what the version has moved since the last look to the open hit.
    C10_NOINLINE void close_hit() {
        const uint32_t moved = current_version() - seen_version;
        seen_version += moved;
        std::optional<Hit> hit = history ? std::exchange(history->open, std::nullopt) : std::nullopt;
        if (hit) {
            hit->bumped = moved != 0;
            const bool matters_in_silence =
                hit->overlaps && (!is_unread || hit->write.cause == causes.ddp_buffer_broadcast);
            if (hit->bumped || matters_in_silence) {
                add(*hit);
            }
        }
        if (moved != 0 && (hit ? !hit->overlaps && moved > hit->ops : !was_retired())) {
            story().has_unseen_bump = true;
            Hit unseen;
            unseen.write.place = history->exposed_at;
            unseen.bumped = true;
            add(unseen);
        }
    }

    void add(const Hit &hit) {
        History &past = story();
        const auto same = std::find_if(past.hits.begin(), past.hits.end(), [&](const Hit &other) {
            return other.write.cause == hit.write.cause && other.write.changes == hit.write.changes &&
                   other.bumped == hit.bumped && other.overlaps == hit.overlaps && other.is_inside == hit.is_inside;
        });
        past.latest = same - past.hits.begin();
        if (same == past.hits.end()) {
            past.hits.push_back(hit);
        } else {
            same->had_changed = {};
        }
        mark_stale();
    }

    // Whether backward can go on although the version moved, and get the value that was saved.
    bool is_safe() const {
        if (!history) {
            return false;
        }
        const bool is_untouched = history->overlapping_writes == 0 && !history->has_unseen_bump && !is_released;
        return history->is_protected || (switches.protects && (is_unread || (is_untouched && only_missed())));
    }

    // Compares `value`, which is what backward would get without us, with what was saved.
    void compare(const Tensor &value) {
        close_hit();
        History &past = story();
        past.version_when_needed = current_version();
        if (tensor.defined() && !tensor.is_nested()) {
            past.shape = tensor.sizes().vec();
            past.is_trainable = tensor.requires_grad() && base_of(tensor).is_leaf();
        } else if (layout) {
            past.shape.assign(layout->sizes.begin(), layout->sizes.end());
        }
        past.changed = old_value().defined() ? differs(old_value(), value) : past.checksum.differs_from(value);
    }

    // Its memory is about to be freed or swapped. If it will be filled from a `shard`, a write to that is a hit.
    void release(const Tensor &shard) {
        is_released = true;
        if (history) {
            history->open.reset();
            history->hits.clear();
            history->is_protected = false;
        }
        let_go();
        if (shard.defined()) {
            source = span_of(shard);
            join(memories.of(shard));
        }
    }

  private:
    bool was_retired() const {
        return history && history->overlapping_writes > 0 && link == nullptr;
    }
    bool only_missed() const {
        return std::none_of(history->hits.begin(), history->hits.end(), [](const Hit &hit) { return hit.overlaps; });
    }
    void mark_stale() {
        if (kind != Kind::recomputed && !std::exchange(history->is_stale, true)) {
            stale_saves++;
            uint64_t &newest = newest_stale_save[birth.thread];
            newest = std::max(newest, birth.number);
        }
    }
    void leave_memory() {
        stop_listening();
        if (memory != nullptr) {
            memories.release(*std::exchange(memory, nullptr));
        }
    }
};

// `visit` may take its save out of the list. Kept graphs leave unread saves there without end, so a caller that cares
// only for the others has the walk end after the last of those.
template <class Visit> void for_each_save(Memory &memory, Visit visit, bool only_read = false) {
    memory.holders++;
    int read_saves_left = memory.read_saves;
    for (Save *save = memory.saves; save != nullptr && !(only_read && read_saves_left == 0);) {
        read_saves_left -= !save->is_unread;
        visit(*std::exchange(save, save->next));
    }
    memories.release(memory);
}

} // namespace gradwatch
