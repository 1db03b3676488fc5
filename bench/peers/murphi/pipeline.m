-- Jobs that move through stages, state for state as in ../../models/pipeline.
% stages = range(STAGES)

var
% for s in stages:
  ${field(f"waiting{s}", JOBS, 0 if s else JOBS)}
% end

startstate begin
% for name, value in initial.items():
  $name := $value;
% end
end;

% for s in stages[:-1]:
rule "finish a job" waiting$s > 0 ==> begin
  waiting$s := waiting$s - 1; waiting${s + 1} := waiting${s + 1} + 1;
end;
% end

invariant "no_job_is_lost" ${" + ".join(f"waiting{s}" for s in stages)} = $JOBS;
