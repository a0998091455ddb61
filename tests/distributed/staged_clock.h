/* Takes the place of the runtime's clock for deadlines. It runs a hundred times too slowly, so no deadline passes just
 * because the machine is busy, until a test makes it hurry. */
#ifndef GRADWATCH_TESTS_DISTRIBUTED_STAGED_CLOCK_H
#define GRADWATCH_TESTS_DISTRIBUTED_STAGED_CLOCK_H

/* Lets that much time pass, in small steps, as this thread reads the clock. Call it just before a collective. */
void clock_let_pass(double seconds);
/* From now on each reading, by any thread, is that much later than the last. */
void clock_leap_always(double seconds);
/* Runs `action` once this thread has read the clock so often that it can only be waiting in a collective, and the time
 * that clock_let_pass gave has passed. */
void clock_when_waiting(void (*action)(void));

#endif
