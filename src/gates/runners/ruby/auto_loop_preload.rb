# Runs first in every Ruby that a gate starts. It loads no gem, since Bundler has yet to choose their versions.
# frozen_string_literal: true

module AutoLoop
  ROOT = File.join(ENV.fetch("AUTO_LOOP_ROOT", ""), "")

  # Each runner's plugin is loaded when the class of this name has been defined.
  HOOKS = ENV.fetch("AUTO_LOOP_RUBY_HOOKS", "").split.map { |hook| hook.split("=") }.to_h.freeze
  NAME_OF = Module.instance_method(:name)

  # Fails in a runner that a test started, or that works on some other project.
  def self.our_run?
    ENV.key?("AUTO_LOOP_RECORDS") && File.join(Dir.pwd, "").start_with?(ROOT)
  end

  if our_run?
    # With this mark, a failure is worth trying again without the plugins.
    records = ENV["AUTO_LOOP_RECORDS"]
    File.write(File.join(records, "loaded"), "") if File.writable?(records)
    require_relative "auto_loop_loading"
    waiting = HOOKS.dup
    TracePoint.new(:end) do |point|
      plugin = waiting.delete(NAME_OF.bind(point.self).call)
      require_relative plugin if plugin
    end.enable
  end
end
