/* Jobs that move through stages, state for state as in ../../models/pipeline. */
% stages = range(STAGES)
% for s in stages:
${field(f"waiting{s}", JOBS, 0 if s else JOBS)}
% end

active proctype world() {
end:
  do
% for s in stages[:-1]:
  :: d_step { waiting$s ->  /* finish a job */
       waiting$s--; waiting${s + 1}++;
       assert(${" + ".join(f"waiting{t}" for t in stages)} == $JOBS)  /* no_job_is_lost */
     }
% end
  od
}
