/* Stands in for OpenMP's header, which GCC always has and libclang has only with a further package. */
#ifndef GRADWATCH_FALLBACK_OMP_H
#define GRADWATCH_FALLBACK_OMP_H

typedef struct {
    void *opaque;
} omp_lock_t;

int omp_get_dynamic(void);
int omp_get_level(void);
int omp_get_max_active_levels(void);
int omp_get_max_threads(void);
int omp_get_num_procs(void);
int omp_get_num_threads(void);
int omp_get_thread_limit(void);
int omp_get_thread_num(void);
int omp_in_parallel(void);
void omp_set_dynamic(int on);
void omp_set_max_active_levels(int levels);
void omp_set_nested(int on);
void omp_set_num_threads(int count);
double omp_get_wtick(void);
double omp_get_wtime(void);

void omp_init_lock(omp_lock_t *lock);
void omp_destroy_lock(omp_lock_t *lock);
void omp_set_lock(omp_lock_t *lock);
void omp_unset_lock(omp_lock_t *lock);
int omp_test_lock(omp_lock_t *lock);

#endif
