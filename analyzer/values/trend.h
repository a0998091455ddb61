/* A known number may carry a trend: the formula by which it follows from the iteration numbers of the running loops.
 * Trends never decide what a path does. They tell a loop which later iterations will differ from those it has run. */
#ifndef GRADWATCH_ANALYZER_VALUES_TREND_H
#define GRADWATCH_ANALYZER_VALUES_TREND_H

#include "analyzer/values/space.h"

/* Counts the iterations of one run of a loop. It keeps its last value when the loop has ended. */
typedef struct {
    uint32_t serial;
    double iteration;
    double spelled_at; /* one more than the iteration for which the next holds */
    bool spells_out;   /* remainders by an unknown: see arithmetic.c */
} gw_clock;

typedef enum {
    GW_TREND_CONSTANT,
    GW_TREND_CLOCK,
    GW_TREND_ADD,
    GW_TREND_SUBTRACT,
    GW_TREND_MULTIPLY,
    GW_TREND_DIVIDE,
    GW_TREND_QUOTIENT, /* rounded towards zero */
    GW_TREND_REMAINDER,
    GW_TREND_AND,
    GW_TREND_OR,
    GW_TREND_XOR,
} gw_trend_kind;

/* Equal formulas are the same object. */
typedef struct gw_trend {
    gw_trend_kind kind;
    uint32_t size;
    double constant;
    const struct gw_trend *a, *b;
    const gw_clock *clock; /* the newest one in the formula; NULL for a constant */
} gw_trend;

/* For `length` iterations from some iteration on, a trend is value + slope * (the iterations since). */
typedef struct {
    double value, slope, length;
} gw_stretch;

GHashTable *gw_trend_table_new(void);
const gw_trend *gw_trend_constant(gw_space *space, double constant);
const gw_trend *gw_trend_clock(gw_space *space, const gw_clock *clock);
/* NULL if the formula grows too long to be worth following. */
const gw_trend *gw_trend_combine(gw_space *space, gw_trend_kind kind, const gw_trend *a, const gw_trend *b);
/* Puts its present value for each clock with at least this serial. */
const gw_trend *gw_trend_freeze(gw_space *space, const gw_trend *trend, uint32_t serial);
/* Other clocks stand still. */
gw_stretch gw_trend_from(const gw_trend *trend, const gw_clock *clock, double iteration);

#endif
