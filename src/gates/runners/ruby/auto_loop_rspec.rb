# Reports RSpec's results to auto-loop, and runs only the selected files.
# frozen_string_literal: true

require_relative "auto_loop_journal"

module AutoLoop
  # A run is one call of RSpec's runner.
  class RSpecRun
    UNLOADED = /while loading (.+)\.$/.freeze
    ASSERTION = /\ARSpec::(Expectations|Mocks)::/.freeze

    class << self
      attr_accessor :current
    end

    attr_reader :journal

    def initialize
      @journal = Journal.new("rspec")
      @configuration = ::RSpec.configuration
      @configuration.singleton_class.prepend(Settings)
    end

    # Tests may make reporters of their own.
    def listens_to?(reporter)
      reporter.instance_variable_get(:@configuration).equal?(@configuration)
    end

    def record(example, status = nil)
      error = example.execution_result.exception
      status ||= journal.symptom(error, assertion: ASSERTION.match?(error.class.name.to_s))
      journal.result("test", example.metadata[:rerun_file_path], example.full_description, status)
    end

    # Records an error outside any example: a file that did not load, or a hook of the whole suite.
    def record_outside(error, context)
      file = context[UNLOADED, 1]
      symptom = journal.symptom(error)
      return journal.result("command", nil, context.lines.first.strip, symptom) unless file

      # A helper is named as it was required.
      own = symptom[:frames].map { |frame| frame[:file] }.reverse.find { |path| journal.own?(path) }
      journal.result("load", File.file?(file) ? file : own, file, symptom)
    end

    def refuse_focus
      return unless @configuration.inclusion_filter.rules[:focus]

      ::RSpec.world.all_examples.select { |example| example.metadata[:focus] }.first(1).each do |example|
        message = "#{example.location}: a focused example keeps other examples from running"
        symptom = { message: message, assertion: true, presumed: "broken" }
        journal.result("load", example.metadata[:rerun_file_path], "", symptom)
      end
    end

    # This is prepended to the runner.
    module Start
      def run(*)
        return super unless AutoLoop.our_run?

        ::RSpec::Core::Reporter.prepend(Listener)
        run = RSpecRun.current = RSpecRun.new
        super.tap { run.journal.write("end") unless ::RSpec.world.wants_to_quit && !::RSpec.world.non_example_failure }
      end
    end

    # This is prepended to the run's configuration.
    module Settings
      def fail_fast
        false
      end

      def files_to_run
        super.select { |file| RSpecRun.current.journal.wants?(file) }
      end

      # RSpec would run nothing after a file that does not load. It still exits with a failure.
      def load_spec_files
        is_set_up = !::RSpec.world.wants_to_quit
        super
        ::RSpec.world.wants_to_quit = false if is_set_up
        RSpecRun.current.refuse_focus
      end
    end

    # This is prepended to RSpec's reporters.
    module Listener
      def example_started(example)
        auto_loop_run&.journal&.write("running", name: example.full_description)
        super
      end

      { example_passed: "passed", example_pending: "skipped", example_failed: nil }.each do |event, status|
        define_method(event) do |example|
          auto_loop_run&.record(example, status)
          super(example)
        end
      end

      def notify_non_example_exception(error, context)
        auto_loop_run&.record_outside(error, context)
        super
      end

      private

      def auto_loop_run
        RSpecRun.current if RSpecRun.current.listens_to?(self)
      end
    end

    ::RSpec::Core::Runner.prepend(Start)
  end
end
