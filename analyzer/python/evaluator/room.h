/* Bounds the memory of a check, whatever the number of threads. Small runs go ahead freely. One that grows large waits
 * for one of a few rooms, and keeps it until it ends. Waiting changes no result. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_ROOM_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_ROOM_H

enum { GW_PY_SMALL_RUN_BYTES = 32 << 20, GW_PY_ROOM_BYTES = 280 << 20 };

/* A thread holds its program's room while it tries fixes, so trials have a room of their own. */
typedef enum { GW_PY_NO_ROOM, GW_PY_PROGRAMS_ROOM, GW_PY_TRIALS_ROOM } gw_py_room;

void gw_py_enter_room(gw_py_room room);
/* After the run's memory was freed. */
void gw_py_leave_room(gw_py_room room);

#endif
